"""Ways to turn a valid call into a strange one. Each changes a dict of arguments by name."""

import inspect
import math
import mmap
from enum import StrEnum
from fractions import Fraction

import numpy as np

import pycompute as pc
from support.arrays import (
    CALL_LAYOUTS,
    KERNEL_LAYOUTS,
    arrays_in,
    beside_guard_page,
    first_slice,
    map_arrays,
)

DTYPES = "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16 ?".split()  # noqa: SIM905
LENGTHS = [0, 0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 127, 129, 257, 1025]
LONG = [4097, 32769, 65537]
VAST = [2**16 + 1, 2**20, 2**24, 2**24 + 1, 2**31 - 1, 2**31, 2**32 + 6, 2**40, 2**48, 2**55]
SMALL = [0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15, 16, 17, 31, 33, 63, 65, -1, -2]
EDGES = [127, 128, 255, 256, 257, 360, 1000, 1023, 1024, 32767, 32768, 65535, 65536, 2**20, 2**24]
EDGES += [2**31 - 1, 2**31, 2**32, 2**48, 2**53, 2**62, 2**63 - 1, 2**63, 2**64, 10**400]
REALS = [0.0, -0.0, 0.5, 1 / 255, 2.0**-15, 2.0**-31, 2.0**-64, 1e-3, 0.999, 1.5, 254.5, 3e9, 1e19]
REALS += [3.4e38, 1e39, 1e154, 1e308, 1e-38, 1e-45, 5e-324, math.inf, math.nan]
STRANGERS = [None, True, "", "three", b"3", 1j, (), [], [[]], [1, [2]], {}, {1}, ..., object, len]
STRANGERS += [(None, None), (1.5, 2), range(2), slice(2), Fraction(1, 3), np.float16(2), np.True_]
STRANGERS += [np.int8(-128), np.uint8(255), np.uint64(2**63), np.int64(2**62), np.float32(3e38)]
STRANGERS += [np.array(3), np.array([3, 3]), np.zeros((1,) * 17), [2**70], [1e300]]
CHOICES = [[each.value for each in kind] for kind in StrEnum.__subclasses__()]
CHOICES = [*sorted(filter(None, CHOICES)), ["uint8", "int8", "uint16", "int16", "int32", "float32"]]
MOST_ELEMENTS = 1 << 20
MOST_MAPPED = 1 << 42
MAP_NORESERVE = 0x4000


def pick(rng, options):
    return options[rng.integers(len(options))]


def wild_integer(rng):
    return pick(rng, SMALL) if rng.random() < 0.6 else pick(rng, EDGES) * pick(rng, [1, 1, 1, -1])


def wild_option(rng, old):
    """Mostly a value of the kind that the option has now."""
    if rng.random() < 0.15:
        return pick(rng, STRANGERS)
    if isinstance(old, bool):
        return not old
    if isinstance(old, pc.Activation):
        return pc.Activation(*(wild_option(rng, each) for each in old))
    if isinstance(old, str):
        return pick(rng, pick(rng, [each for each in CHOICES if old in each] or CHOICES))
    if isinstance(old, tuple | list):
        return tuple(wild_option(rng, each) if rng.random() < 0.6 else each for each in old)
    if old is None and rng.random() < 0.3:
        return pick(rng, pick(rng, CHOICES))
    if rng.random() < (0.7 if isinstance(old, float) else 0.2):
        return pick(rng, REALS) * pick(rng, [1, 1, -1])
    if rng.random() < 0.2:
        return tuple(wild_integer(rng) for _ in range(pick(rng, [2, 2, 4])))
    return wild_integer(rng)


def wild_values(rng, array):
    """A copy with values that are dangerous as coordinates, indices or factors."""
    near = [0, 1, -1, *(length + by for length in array.shape for by in (-1, 0, 1))]
    if array.dtype.kind in "iu":
        low, high = np.iinfo(array.dtype).min, np.iinfo(array.dtype).max
        values = [min(max(each, low), high) for each in [*near, *EDGES, low, low + 1]]
    else:
        values = [*near, *REALS, *EDGES[:-1], *(each + 0.5 for each in near)]
        values += [-each for each in values]
    few = np.array([pick(rng, values) for _ in range(pick(rng, [1, 2, 20]))], object)
    changed = np.array(array, order="C")
    chosen = rng.random(array.shape) < pick(rng, [1 / (array.size or 1), 0.1, 0.5, 1])
    changed[chosen] = rng.choice(few.astype(array.dtype), chosen.sum())
    return changed


def untouched(shape, dtype):
    """Zeros that take memory only where they are used. The largest have strides of 0."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MOST_MAPPED:
        memory = mmap.mmap(-1, size or 1, mmap.MAP_SHARED | MAP_NORESERVE)
        return np.ndarray(shape, dtype, memory)
    row = untouched(shape[-1:], dtype) if shape[-1] <= 2**33 else np.zeros((), dtype)
    return np.broadcast_to(row, shape)


def _change_array(rng, arguments, change, *, alike=None):
    """One array, or all that are `alike` to it."""
    if arrays := arrays_in(arguments):
        one = pick(rng, arrays)
        arguments |= map_arrays(
            lambda each: change(each) if each is one or (alike and alike(each, one)) else each,
            arguments,
        )


def _change_length(rng, arguments, new, fill):
    """Wherever one length occurs, so that the shapes often still match."""
    lengths = [length for each in arrays_in(arguments) for length in each.shape]
    old = pick(rng, lengths or [1])

    def swapped(shape):
        return tuple(new if type(each) is int and each == old else each for each in shape)

    arguments |= map_arrays(lambda each: fill(each, swapped(each.shape)), arguments)
    if isinstance(arguments.get("shape"), tuple):
        arguments["shape"] = swapped(arguments["shape"])


def _refilled(array, shape):
    is_possible = math.prod(filter(None, shape)) < 2**56  # NumPy counts an empty array's axes too
    return np.resize(array, shape) if math.prod(shape) <= MOST_ELEMENTS and is_possible else array


def lengths(rng, arguments, _):
    new = pick(rng, [pick(rng, LONG), *[int(rng.integers(600))] * 3, *[pick(rng, LENGTHS)] * 6])
    _change_length(rng, arguments, new, _refilled)


def vast_lengths(rng, arguments, _):
    def fill(array, shape):
        fits = math.prod(filter(None, shape)) * array.itemsize < 2**63
        return untouched(shape, array.dtype) if fits and shape != array.shape else array

    _change_length(rng, arguments, pick(rng, VAST), fill)
    if rng.random() < 0.3:  # an empty array must not be walked through
        _change_length(rng, arguments, 0, fill)


def one_shape(rng, arguments, _):
    def change(array):
        shape, axis = list(array.shape), rng.integers(array.ndim + 1)
        shape[axis : axis + rng.integers(2)] = [pick(rng, LENGTHS)] * pick(rng, [0, 1, 1, 1])
        return _refilled(array, shape)

    alike = (lambda a, b: a.ndim == b.ndim) if rng.random() < 0.2 else None
    _change_array(rng, arguments, change, alike=alike)


def dtypes(rng, arguments, _):
    dtype, alike = pick(rng, DTYPES), pick(rng, [None, lambda a, b: a.dtype == b.dtype])
    _change_array(rng, arguments, lambda each: each.real.astype(dtype), alike=alike)


def values(rng, arguments, _):
    _change_array(rng, arguments, lambda each: wild_values(rng, each))


def options(rng, arguments, function):
    parameters = inspect.signature(function).parameters
    defaults = {name: each.default for name, each in parameters.items() if name != "out"}
    current = defaults | arguments
    plain = [name for name, value in current.items() if not arrays_in(value)]
    name = pick(rng, plain if plain and rng.random() < 0.9 else list(current))
    arguments[name] = wild_option(rng, current[name])


def guarded(rng, array):
    return beside_guard_page(array, at_end=rng.random() < 0.7)


def placed(rng, array):
    """A writable copy in some layout."""
    if rng.random() < 0.5 or not array.size:
        return guarded(rng, array)
    return pick(rng, 4 * KERNEL_LAYOUTS + CALL_LAYOUTS)(array)


def layouts(rng, arguments, _):
    def broadcast(array):
        part = first_slice(array, rng.integers(array.ndim or 1))
        return np.broadcast_to(guarded(rng, part), array.shape)

    def transposed(array):
        return guarded(rng, array.swapaxes(-1, -2)).swapaxes(-1, -2) if array.ndim > 1 else array

    change = pick(rng, [broadcast, transposed, *3 * [lambda each: placed(rng, each)]])
    _change_array(rng, arguments, change, alike=pick(rng, [None, lambda a, b: True]))


def containers(rng, arguments, _):
    def listed(array):
        return array.tolist() if math.prod(filter(None, array.shape)) < 500 else array

    change = pick(rng, [pc.constant, pc.constant, pc.constant, memoryview, listed])
    _change_array(rng, arguments, change, alike=pick(rng, [None, lambda a, b: True]))


# In the order in which they apply, with the chance of each.
CHANCES = [
    *[(lengths, 0.3)] * 2,
    (one_shape, 0.1),
    (dtypes, 0.1),
    *[(values, 0.3)] * 2,
    *[(options, 0.25)] * 3,
    (layouts, 0.6),
    (containers, 0.2),
]


def mutated(rng, function, arguments, *, vigour=1):
    arguments = dict(arguments)
    for mutation, chance in CHANCES:
        if rng.random() < chance * vigour:
            mutation(rng, arguments, function)
    return arguments
