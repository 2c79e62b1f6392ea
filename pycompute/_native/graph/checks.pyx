# The checks of option values. Every new shape repeats them, which is why they are compiled.

cdef object Real, Integral, numpy_bool = np.bool_
from itertools import islice
from numbers import Integral, Real

cdef int MOST_ENTRIES = 64  # of a shape, as in NumPy


cpdef as_number(value):
    """The true value of a Python or NumPy number; None for anything else."""
    if type(value) is Number:
        return as_kind(value, type((<Number>value).value))
    if type(value) is float or type(value) is int:
        return value
    if type(value) is Tensor or value is None:
        return None
    if isinstance(value, (Integral, numpy_bool)):
        return int(value)
    return to_float(value) if isinstance(value, Real) else None


cpdef bint is_real(value) except -1:
    if type(value) is Number or type(value) is float or type(value) is int:
        return True
    return type(value) is not Tensor and isinstance(value, Real)


cdef as_real(name, value):
    if not is_real(value):
        raise TypeError(f"{name} must be a real number; got {value!r}")
    return to_float(value)


def as_threshold(name, value):
    number = as_real(name, value)
    if number != number:
        raise ValueError(f"{name} must be a number or an infinity; got {number!r}")
    return number


def as_finite(name, value, *, bint positive=False):
    number = as_real(name, value)
    if not (0.0 if positive else -libm.INFINITY) < number < libm.INFINITY:
        kind = "positive and finite" if positive else "finite"
        raise ValueError(f"{name} must be {kind}; got {number!r}")
    return number


def as_integers(name, value):
    """One for each axis; a lone integer stands for one axis."""
    if not isinstance(value, (list, tuple)):
        value = list(islice(value, MOST_ENTRIES + 1)) if np.iterable(value) else [value]
    if len(value) > MOST_ENTRIES:
        raise ValueError(f"{name} must have one entry for each axis; got over {MOST_ENTRIES}")
    each = f"each entry of {name}"
    return tuple([as_integer(each, entry) for entry in value])


cpdef as_varying_integer(name, value):
    """Like `as_integer`, but it pins nothing. The result must not decide a shape."""
    if type(value) is Number and type((<Number>value).value) is int:
        return as_kind(value, int)
    return as_integer(name, value)


def as_within(name, value, least, most, *, bint varies=False):
    """An integer from `least` to `most`, which is pinned unless it `varies`."""
    number = as_varying_integer(name, value) if varies else as_integer(name, value)
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}; got {number}")
    return number


def as_pair(name, value):
    """An integer for both axes, or (height, width)."""
    if not isinstance(value, (list, tuple)):
        side = as_integer(name, value)
        return side, side
    if len(value) != 2:
        raise ValueError(f"{name} must be an integer or (height, width); got {value!r}")
    return as_integer(name, value[0]), as_integer(name, value[1])


def as_flag(name, value):
    if value is True or value is False:
        return value
    value = pinned(value)  # Cython's test for an int would not see through a `Number`
    if isinstance(value, numpy_bool) or (isinstance(value, int) and 0 <= value <= 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False; got {value!r}")


def as_choice(name, value, choices):
    """The member of a `StrEnum` that the value names."""
    if isinstance(value, str):
        member = (<dict>choices._value2member_map_).get(value)
        if member is not None:
            return member
    error = ValueError if isinstance(value, str) else TypeError
    accepted = ", ".join([repr(choice.value) for choice in choices])
    raise error(f"{name} must be one of {accepted}; got {value!r}")
