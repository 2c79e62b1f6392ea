# Numbers that may differ from call to call.
#
# A definition gets a `Number` for each number among its arguments. Arithmetic on it is written
# into a `Formula`, and so is the outcome of each comparison, as a condition. A later call only
# evaluates the formula; if a condition fails, the definition runs again and makes another variant.
# Any other use, such as `float(number)`, pins it: the condition is then that very value.

cdef double LARGEST_EXACT = 2.0 ** 53  # up to here, a register holds every integer

cdef enum Opcode:
    ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, MODULO, POWER
    NEGATE, ABSOLUTE, FLOOR, CEILING, TRUNCATE, ROUND, EXPONENTIAL, TO_FLOAT32, CALL
    IS_LESS, IS_AT_MOST, IS_EQUAL, IS_IDENTICAL


cdef struct Instruction:
    Opcode opcode
    int left, right  # registers, or -1 for the constant
    int detail  # a condition's outcome, or else whether the result is an integer
    double constant
    void *function


cdef inline double modulo(double a, double b) noexcept:
    """With the divisor's sign, as in Python."""
    cdef double rest = libm.fmod(a, b)
    return libm.copysign(0, b) if rest == 0 else rest + b if (rest < 0) != (b < 0) else rest


@cython.final
@cython.no_gc
cdef class Formula:
    """Instructions on registers. The first are its inputs, and each instruction fills one more."""

    cdef readonly int inputs
    cdef int count
    cdef Buffer code
    cdef list functions

    def __cinit__(self, int inputs=0):
        self.inputs = inputs

    def __dealloc__(self):
        free(self.code.data)

    cdef int add(self, Instruction instruction) except -1:
        """Returns its register."""
        append_bytes(&self.code, &instruction, sizeof(instruction))
        self.count += 1
        return self.inputs + self.count - 1

    cdef inline bint extend_registers(self, Buffer *registers) except -1:
        """False, with nothing added, if a condition fails."""
        if not self.count:
            return True
        extend(registers, self.count * sizeof(double))
        if self.evaluate(<double *>registers.data):
            return True
        registers.used -= self.count * sizeof(double)
        return False

    cdef bint evaluate(self, double *registers) except -1:
        cdef const Instruction *step = <Instruction *>self.code.data
        cdef double a, b, result = 0
        cdef int index
        for index in range(self.count):
            a = step.constant if step.left < 0 else registers[step.left]
            b = step.constant if step.right < 0 else registers[step.right]
            if step.opcode >= IS_LESS:
                if step.detail != (
                    a < b if step.opcode == IS_LESS else a <= b if step.opcode == IS_AT_MOST else
                    a == b if step.opcode == IS_EQUAL else memcmp(&a, &b, sizeof(a)) == 0
                ):
                    return False
            elif not compute(step, a, b, &result):
                return False
            registers[self.inputs + index] = result
            step += 1
        return True

    def number(self, int register, value):
        """The `Number` of an input, which now has this value."""
        return new_number(self, register, value, type(value))

    def results(self, inputs):
        """All registers for these inputs, as a list; None if a condition fails."""
        cdef Buffer registers = Buffer(NULL, 0, 0)
        cdef double value
        try:
            for value in inputs:
                append_bytes(&registers, &value, sizeof(value))
            return list_registers(&registers) if self.extend_registers(&registers) else None
        finally:
            free(registers.data)


cdef list list_registers(const Buffer *registers):
    cdef Py_ssize_t index
    return [(<double *>registers.data)[index] for index in range(registers.used >> 3)]


cdef inline bint compute(const Instruction *step, double a, double b, double *target) except -1:
    """False where Python would raise, or where an integer gets too large."""
    cdef double result
    if step.opcode == ADD:
        result = a + b
    elif step.opcode == SUBTRACT:
        result = a - b
    elif step.opcode == MULTIPLY:
        result = a * b
    elif step.opcode in (DIVIDE, FLOOR_DIVIDE, MODULO):
        if b == 0:
            return False
        result = (
            a / b if step.opcode == DIVIDE else modulo(a, b) if step.opcode == MODULO else
            libm.rint((a - modulo(a, b)) / b)
        )
    elif step.opcode == POWER:
        result = libm.pow(a, b)
        if not libm.isfinite(result) or step.detail and b < 0:
            return False
    elif step.opcode == NEGATE:
        result = -a
    elif step.opcode == ABSOLUTE:
        result = libm.fabs(a)
    elif step.opcode == FLOOR:
        result = libm.floor(a)
    elif step.opcode == CEILING:
        result = libm.ceil(a)
    elif step.opcode == TRUNCATE:
        result = libm.trunc(a)
    elif step.opcode == ROUND:
        result = libm.rint(a)
    elif step.opcode == EXPONENTIAL:
        result = libm.exp(a)
    elif step.opcode == TO_FLOAT32:
        result = <float>a
    else:
        result = (<object>step.function)(a)
    target[0] = result + 0.0 if step.detail else result  # an integer has no negative zero
    return not step.detail or libm.fabs(result) < LARGEST_EXACT


cdef bint fits_register(value) except -1:
    cdef int overflow
    if type(value) is not int:
        return type(value) is float
    cdef double size = libm.fabs(<double>PyLong_AsLongLongAndOverflow(value, &overflow))
    return size < LARGEST_EXACT and not overflow


cdef inline Number new_number(Formula formula, int register, value, kind):
    cdef Number number = Number.__new__(Number)
    number.formula, number.register, number.value, number.kind = formula, register, value, kind
    return number


cdef inline value_of(value):
    return (<Number>value).value if type(value) is Number else value


cdef Formula formula_of(left, right):
    """None if one of them cannot be part of an instruction."""
    if type(left) is not Number:
        left, right = right, left
    if type(right) is Number:
        return (<Number>left).formula if (<Number>left).formula is (<Number>right).formula else None
    return (<Number>left).formula if type(right) is bool or fits_register(right) else None


cdef int emit(Formula formula, Opcode opcode, left, right, int detail) except -1:
    cdef Instruction instruction = Instruction(opcode, -1, -1, detail, 0, NULL)
    if type(left) is Number:
        instruction.left = (<Number>left).register
    else:
        instruction.constant = left
    if type(right) is Number:
        instruction.right = (<Number>right).register
    else:
        instruction.constant = right
    return formula.add(instruction)


cdef derive(Opcode opcode, function, left, right):
    cdef Formula formula = formula_of(left, right)
    result = None if formula is None else function(value_of(left), value_of(right))
    if not fits_register(result) or opcode == POWER and not math.isfinite(result):
        return function(pinned(left), pinned(right))
    register = emit(formula, opcode, left, right, type(result) is int)
    return new_number(formula, register, result, type(result))


cdef transform(Opcode opcode, function, Number number):
    result = function(number.value)
    if not fits_register(result):
        return function(pinned(number))
    register = emit(number.formula, opcode, number, 0, type(result) is int)
    return new_number(number.formula, register, result, type(result))


cdef bint require(Opcode opcode, left, right, bint outcome) except -1:
    emit(formula_of(left, right), opcode, left, right, outcome)
    return outcome


@cython.final
@cython.no_gc
cdef class Number:
    """It passes for its value's type. It is no subclass of that, which C would read unnoticed."""

    cdef Formula formula
    cdef readonly int register
    cdef readonly object value  # as a Python int or float. To look at it adds no condition
    cdef object kind
    cdef bint is_pinned

    @property
    def __class__(self):
        return self.kind

    def __add__(self, other):
        return derive(ADD, operator.add, self, other)

    def __radd__(self, other):
        return derive(ADD, operator.add, other, self)

    def __sub__(self, other):
        return derive(SUBTRACT, operator.sub, self, other)

    def __rsub__(self, other):
        return derive(SUBTRACT, operator.sub, other, self)

    def __mul__(self, other):
        return derive(MULTIPLY, operator.mul, self, other)

    def __rmul__(self, other):
        return derive(MULTIPLY, operator.mul, other, self)

    def __truediv__(self, other):
        return derive(DIVIDE, operator.truediv, self, other)

    def __rtruediv__(self, other):
        return derive(DIVIDE, operator.truediv, other, self)

    def __floordiv__(self, other):
        return derive(FLOOR_DIVIDE, operator.floordiv, self, other)

    def __rfloordiv__(self, other):
        return derive(FLOOR_DIVIDE, operator.floordiv, other, self)

    def __mod__(self, other):
        return derive(MODULO, operator.mod, self, other)

    def __rmod__(self, other):
        return derive(MODULO, operator.mod, other, self)

    def __pow__(self, other, modulus):
        return derive(POWER, operator.pow, self, other)

    def __rpow__(self, other, modulus):
        return derive(POWER, operator.pow, other, self)

    def __neg__(self):
        return transform(NEGATE, operator.neg, self)

    def __abs__(self):
        return transform(ABSOLUTE, abs, self)

    def __floor__(self):
        return transform(FLOOR, math.floor, self)

    def __ceil__(self):
        return transform(CEILING, math.ceil, self)

    def __trunc__(self):
        return transform(TRUNCATE, math.trunc, self)

    def __round__(self):
        return transform(ROUND, round, self)

    def __richcmp__(self, other, int relation):
        if formula_of(self, other) is None:
            is_number = isinstance(other, (int, float, numpy_number))
            return (
                PyObject_RichCompare(pinned(self), pinned(other), relation) if is_number
                else NotImplemented
            )
        left, right = (other, self) if relation in (Py_GT, Py_GE) else (self, other)
        if relation in (Py_LT, Py_GT):
            return require(IS_LESS, left, right, value_of(left) < value_of(right))
        if relation in (Py_LE, Py_GE):
            return require(IS_AT_MOST, left, right, value_of(left) <= value_of(right))
        return require(IS_EQUAL, left, right, self.value == value_of(other)) != (relation == Py_NE)

    def __bool__(self):
        return not require(IS_EQUAL, self, 0, not self.value)

    def is_integer(self):
        return type(self.value) is int or self % 1 == 0

    def __float__(self):
        return float(pinned(self))

    def __int__(self):
        return int(pinned(self))

    def __index__(self):
        return operator.index(pinned(self))

    def __hash__(self):
        return hash(pinned(self))

    def __repr__(self):
        return repr(pinned(self))

    def __format__(self, specification):
        return format(pinned(self), specification)

    def __array__(self, dtype=None, copy=None):
        return np.array(pinned(self), dtype)

    def __getattr__(self, name):
        if name == "dtype" and issubclass(self.kind, numpy_number):
            return np.dtype(self.kind)
        if name == "real":
            return self
        if name == "imag":
            return 0
        raise AttributeError(name)


cpdef pinned(value):
    """The plain value of a `Number`, which other calls must then share. Others stay as they are."""
    if type(value) is not Number:
        return value
    cdef Number number = value
    if not number.is_pinned:
        number.is_pinned = require(IS_IDENTICAL, number, number.value, True)
    return number.value if number.kind is type(number.value) else number.kind(number.value)


cpdef to_float(number):
    """Like `float`, but it pins nothing, and an integer that is too large becomes an infinity."""
    if type(number) is Number:
        return as_kind(number, float)
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


cpdef to_int(number):
    """Like `int`, but it pins nothing."""
    if type(number) is not Number:
        return int(number)
    return as_kind(number, int) if type((<Number>number).value) is int else math.trunc(number)


cdef Number as_kind(Number number, kind):
    if number.kind is kind:
        return number
    return new_number(number.formula, number.register, kind(number.value), kind)


def to_float32(number):
    """The nearest float32, as a float."""
    if type(number) is Number:
        return transform(TO_FLOAT32, to_float32, number)
    return <double><float><double>to_float(number)


def exp(number):
    return transform(EXPONENTIAL, exp, number) if type(number) is Number else libm.exp(number)


def computed(function, number):
    """`function(float(number))`, called again for each new number. It keeps to one result type."""
    if type(number) is not Number:
        return function(float(number))
    cdef Number given = number
    result = function(float(given.value))
    if not fits_register(result):
        return function(float(pinned(given)))
    cdef Formula formula = given.formula
    formula.functions = [*(formula.functions or ()), function]
    register = formula.add(
        Instruction(CALL, given.register, -1, type(result) is int, 0, <void *>function)
    )
    return new_number(formula, register, result, type(result))


cdef moved(value, Formula formula, int first, const double *registers):
    """An attribute whose numbers are inputs of another formula, from register `first` on."""
    if type(value) is tuple:
        return tuple([moved(item, formula, first, registers) for item in <tuple>value])
    if type(value) is not Number:
        return value
    cdef Number number = value
    cdef double now = registers[first + number.register]
    current = int(now) if type(number.value) is int else now
    return new_number(formula, first + number.register, current, type(current))


cdef bint has_number(value) except -1:
    if type(value) is tuple:
        for item in <tuple>value:
            if has_number(item):
                return True
    return type(value) is Number
