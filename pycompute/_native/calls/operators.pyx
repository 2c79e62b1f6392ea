# Python's protocols, for an object that stands for an array.

cdef class ArrayProtocols:
    """Each records a step, or else computes the values and leaves the work to NumPy."""

    def __add__(self, other):
        return operate("add", operator.add, (self, other))

    def __radd__(self, other):
        return operate("add", operator.add, (other, self))

    def __iadd__(self, other):
        return operate_in_place("add", operator.iadd, self, other)

    def __sub__(self, other):
        return operate("subtract", operator.sub, (self, other))

    def __rsub__(self, other):
        return operate("subtract", operator.sub, (other, self))

    def __isub__(self, other):
        return operate_in_place("subtract", operator.isub, self, other)

    def __mul__(self, other):
        return operate("multiply", operator.mul, (self, other))

    def __rmul__(self, other):
        return operate("multiply", operator.mul, (other, self))

    def __imul__(self, other):
        return operate_in_place("multiply", operator.imul, self, other)

    def __truediv__(self, other):
        return operate("divide", operator.truediv, (self, other))

    def __rtruediv__(self, other):
        return operate("divide", operator.truediv, (other, self))

    def __itruediv__(self, other):
        return operate_in_place("divide", operator.itruediv, self, other)

    def __floordiv__(self, other):
        return operate("floor_divide", operator.floordiv, (self, other))

    def __rfloordiv__(self, other):
        return operate("floor_divide", operator.floordiv, (other, self))

    def __ifloordiv__(self, other):
        return operate_in_place("floor_divide", operator.ifloordiv, self, other)

    def __mod__(self, other):
        return operate("remainder", operator.mod, (self, other))

    def __rmod__(self, other):
        return operate("remainder", operator.mod, (other, self))

    def __imod__(self, other):
        return operate_in_place("remainder", operator.imod, self, other)

    def __matmul__(self, other):
        return call_product(operator.matmul, (self, other))

    def __rmatmul__(self, other):
        return call_product(operator.matmul, (other, self))

    def __imatmul__(self, other):
        return by_numpy(operator.imatmul, (self, other))

    def __and__(self, other):
        return operate("bitwise_and", operator.and_, (self, other))

    def __rand__(self, other):
        return operate("bitwise_and", operator.and_, (other, self))

    def __iand__(self, other):
        return operate_in_place("bitwise_and", operator.iand, self, other)

    def __or__(self, other):
        return operate("bitwise_or", operator.or_, (self, other))

    def __ror__(self, other):
        return operate("bitwise_or", operator.or_, (other, self))

    def __ior__(self, other):
        return operate_in_place("bitwise_or", operator.ior, self, other)

    def __xor__(self, other):
        return operate("bitwise_xor", operator.xor, (self, other))

    def __rxor__(self, other):
        return operate("bitwise_xor", operator.xor, (other, self))

    def __ixor__(self, other):
        return operate_in_place("bitwise_xor", operator.ixor, self, other)

    def __lshift__(self, other):
        return operate("left_shift", operator.lshift, (self, other))

    def __rlshift__(self, other):
        return operate("left_shift", operator.lshift, (other, self))

    def __ilshift__(self, other):
        return operate_in_place("left_shift", operator.ilshift, self, other)

    def __rshift__(self, other):
        return operate("right_shift", operator.rshift, (self, other))

    def __rrshift__(self, other):
        return operate("right_shift", operator.rshift, (other, self))

    def __irshift__(self, other):
        return operate_in_place("right_shift", operator.irshift, self, other)

    def __pow__(self, other, modulus):
        return operate("power", operator.pow, (self, other))

    def __rpow__(self, other, modulus):
        return operate("power", operator.pow, (other, self))

    def __ipow__(self, other):
        return operate_in_place("power", operator.ipow, self, other)

    def __divmod__(self, other):
        return by_numpy(divmod, (self, other))

    def __rdivmod__(self, other):
        return by_numpy(divmod, (other, self))

    def __neg__(self):
        return operate("negative", operator.neg, (self,))

    def __pos__(self):
        return operate("positive", operator.pos, (self,))

    def __abs__(self):
        return operate("absolute", abs, (self,))

    def __invert__(self):
        return operate("invert", operator.invert, (self,))

    def __richcmp__(self, other, int relation):
        name, function = COMPARISONS[relation]
        return operate(name, function, (self, other))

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
        set_item(<Traced>self, index, value)

    def __format__(self, specification):
        return by_numpy(format, (self, specification))

    def __copy__(self):
        return by_numpy(ndarray.__copy__, (self,))

    def __deepcopy__(self, memo):
        return by_numpy(ndarray.__copy__, (self,))

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return call_ufunc(ufunc, method, inputs, options)


# In the order of Python's own constants.
cdef tuple COMPARISONS = (
    ("less", operator.lt), ("less_equal", operator.le), ("equal", operator.eq),
    ("not_equal", operator.ne), ("greater", operator.gt), ("greater_equal", operator.ge),
)
