# Python's protocols, for an object that stands for an array.

cdef class ArrayProtocols:
    """All of them compute the values, and leave the work to NumPy."""

    def __add__(self, other):
        return by_numpy(operator.add, (self, other))

    def __radd__(self, other):
        return by_numpy(operator.add, (other, self))

    def __iadd__(self, other):
        return by_numpy(operator.iadd, (self, other))

    def __sub__(self, other):
        return by_numpy(operator.sub, (self, other))

    def __rsub__(self, other):
        return by_numpy(operator.sub, (other, self))

    def __isub__(self, other):
        return by_numpy(operator.isub, (self, other))

    def __mul__(self, other):
        return by_numpy(operator.mul, (self, other))

    def __rmul__(self, other):
        return by_numpy(operator.mul, (other, self))

    def __imul__(self, other):
        return by_numpy(operator.imul, (self, other))

    def __truediv__(self, other):
        return by_numpy(operator.truediv, (self, other))

    def __rtruediv__(self, other):
        return by_numpy(operator.truediv, (other, self))

    def __itruediv__(self, other):
        return by_numpy(operator.itruediv, (self, other))

    def __floordiv__(self, other):
        return by_numpy(operator.floordiv, (self, other))

    def __rfloordiv__(self, other):
        return by_numpy(operator.floordiv, (other, self))

    def __ifloordiv__(self, other):
        return by_numpy(operator.ifloordiv, (self, other))

    def __mod__(self, other):
        return by_numpy(operator.mod, (self, other))

    def __rmod__(self, other):
        return by_numpy(operator.mod, (other, self))

    def __imod__(self, other):
        return by_numpy(operator.imod, (self, other))

    def __matmul__(self, other):
        return by_numpy(operator.matmul, (self, other))

    def __rmatmul__(self, other):
        return by_numpy(operator.matmul, (other, self))

    def __imatmul__(self, other):
        return by_numpy(operator.imatmul, (self, other))

    def __and__(self, other):
        return by_numpy(operator.and_, (self, other))

    def __rand__(self, other):
        return by_numpy(operator.and_, (other, self))

    def __iand__(self, other):
        return by_numpy(operator.iand, (self, other))

    def __or__(self, other):
        return by_numpy(operator.or_, (self, other))

    def __ror__(self, other):
        return by_numpy(operator.or_, (other, self))

    def __ior__(self, other):
        return by_numpy(operator.ior, (self, other))

    def __xor__(self, other):
        return by_numpy(operator.xor, (self, other))

    def __rxor__(self, other):
        return by_numpy(operator.xor, (other, self))

    def __ixor__(self, other):
        return by_numpy(operator.ixor, (self, other))

    def __lshift__(self, other):
        return by_numpy(operator.lshift, (self, other))

    def __rlshift__(self, other):
        return by_numpy(operator.lshift, (other, self))

    def __ilshift__(self, other):
        return by_numpy(operator.ilshift, (self, other))

    def __rshift__(self, other):
        return by_numpy(operator.rshift, (self, other))

    def __rrshift__(self, other):
        return by_numpy(operator.rshift, (other, self))

    def __irshift__(self, other):
        return by_numpy(operator.irshift, (self, other))

    def __pow__(self, other, modulus):
        return by_numpy(operator.pow, (self, other))

    def __rpow__(self, other, modulus):
        return by_numpy(operator.pow, (other, self))

    def __ipow__(self, other):
        return by_numpy(operator.ipow, (self, other))

    def __divmod__(self, other):
        return by_numpy(divmod, (self, other))

    def __rdivmod__(self, other):
        return by_numpy(divmod, (other, self))

    def __neg__(self):
        return by_numpy(operator.neg, (self,))

    def __pos__(self):
        return by_numpy(operator.pos, (self,))

    def __abs__(self):
        return by_numpy(abs, (self,))

    def __invert__(self):
        return by_numpy(operator.invert, (self,))

    def __richcmp__(self, other, int relation):
        return by_numpy(COMPARISONS[relation], (self, other))

    def __bool__(self):
        return by_numpy(bool, (self,))

    def __int__(self):
        return by_numpy(int, (self,))

    def __float__(self):
        return by_numpy(float, (self,))

    def __complex__(self):
        return by_numpy(complex, (self,))

    def __index__(self):
        return by_numpy(operator.index, (self,))

    def __contains__(self, item):
        return by_numpy(operator.contains, (self, item))

    def __setitem__(self, index, value):
        by_numpy(operator.setitem, (self, index, value))

    def __format__(self, specification):
        return by_numpy(format, (self, specification))

    def __copy__(self):
        return by_numpy(ndarray.__copy__, (self,))

    def __deepcopy__(self, memo):
        return by_numpy(ndarray.__copy__, (self,))

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return by_numpy(ufunc if method == "__call__" else getattr(ufunc, method), inputs, options)


# In the order of Python's own constants.
cdef tuple COMPARISONS = (
    operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge
)
