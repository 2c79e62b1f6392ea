import math
import operator
from functools import partial

import numpy as np

import pycompute as pc
from cases import Call, case

INTEGERS = ["uint8", "uint16", "int16", "int32"]
FLOATS = ["float32", "float64"]
OVERFLOWS = ["wrap", "saturate"]
ROUNDINGS = ["to_zero", "floor", "nearest_up", "nearest_even"]

quietly = np.errstate(all="ignore")


def result_type(a, b, dtype=None):
    return np.dtype(dtype or np.result_type(*(x for x in (a, b) if isinstance(x, np.ndarray))))


def exact(a, b):
    """Both operands in a type that holds their product."""
    huge = any(isinstance(x, int) and abs(x) > 2**31 for x in (a, b))
    return (np.asarray(x).astype(object if huge else np.int64) for x in (a, b))


def fit(whole, dtype, overflow="saturate"):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = np.atleast_1d(whole)
    kept = (whole - low) % (high - low + 1) + low if overflow == "wrap" else whole
    return np.minimum(np.maximum(kept, np.int64(low)), np.int64(high)).astype(dtype)


def round_ratio(numerator, divisor, rounding):
    quotient, remainder = numerator // divisor, numerator % divisor
    beyond_half = remainder - (divisor - remainder)
    return (
        quotient
        + {
            "floor": False,
            "to_zero": (remainder != 0) & (numerator < 0),
            "nearest_up": beyond_half >= 0,
            "nearest_even": (beyond_half > 0) | ((beyond_half == 0) & (quotient % 2 == 1)),
        }[rounding]
    )


def round_float(x, dtype, overflow="saturate", rounding="nearest_even"):
    whole = {"to_zero": np.trunc, "nearest_even": np.rint}.get(rounding, np.floor)(x)
    if rounding == "nearest_up":
        whole = whole + (x - whole >= 0.5)
    whole = np.fmod(whole, 2.0**32) if overflow == "wrap" else np.clip(whole, -(2.0**40), 2.0**40)
    return fit(np.nan_to_num(whole).astype(np.int64), dtype, overflow).reshape(np.shape(x))


def as_floats(a, b, dtype):
    """Only a Python float within float32's range is rounded to it."""
    numbers = [x for x in (a, b) if type(x) in (int, float)]
    wide = any(abs(x) > 3.5e38 or (type(x) is int and float(np.float32(x)) != x) for x in numbers)
    return (np.asarray(x, np.float64 if wide else dtype) for x in (a, b))


@quietly
def arithmetic(function, a, b, *, overflow="saturate", dtype=None):
    dtype = result_type(a, b, dtype)
    if dtype.kind == "f":
        return function(*as_floats(a, b, dtype)).astype(dtype)
    if isinstance(a, float) or isinstance(b, float):
        return round_float(function(np.float64(a), np.float64(b)), dtype, overflow)
    whole = function(*exact(a, b))
    return fit(whole, dtype, overflow).reshape(np.shape(whole))


add = partial(arithmetic, operator.add)
subtract = partial(arithmetic, operator.sub)
absdiff = partial(arithmetic, lambda a, b: abs(a - b))


@quietly
def multiply(a, b, *, scale=1, overflow="saturate", rounding="nearest_even", dtype=None):
    dtype = result_type(a, b, dtype)
    if dtype.kind == "f":
        product = operator.mul(*as_floats(a, b, dtype))
        return (product * product.dtype.type(scale)).astype(dtype)
    is_255 = float(scale) in (1 / 255, float(np.float32(1 / 255)))
    is_shift = scale <= 1 and math.frexp(scale)[0] == 0.5
    if isinstance(a, float) or isinstance(b, float) or not (is_255 or is_shift):
        return round_float(np.float64(a) * np.float64(b) * float(scale), dtype, overflow, rounding)
    divisor = 255 if is_255 else round(1 / scale)
    product = operator.mul(*exact(a, b))
    wide = np.atleast_1d(product).astype(object) if divisor > 2**62 else np.atleast_1d(product)
    return fit(round_ratio(wide, divisor, rounding), dtype, overflow).reshape(np.shape(product))


@quietly
def convert(x, dtype, *, scale=1, offset=0, overflow="saturate", rounding="nearest_even"):
    if dtype == "float32" and x.dtype != "float64" and not offset:
        return x.astype(dtype) * np.float32(scale)
    wide = x.astype(np.float64) * scale + offset
    return wide.astype(dtype) if dtype in FLOATS else round_float(wide, dtype, overflow, rounding)


def bitwise(function, a, b):
    return fit(function(*exact(a, b)), result_type(a, b), "wrap")


def blend(a, b, alpha):
    if isinstance(alpha, float):
        return np.rint((np.float32(a) - b) * np.float32(alpha) + b).astype(np.uint8)
    a, b, alpha = (np.asarray(x, np.int64) for x in (a, b, alpha))
    return round_ratio(a * alpha + b * (255 - alpha), 255, "nearest_even").astype(np.uint8)


@quietly
def threshold(x, level):
    wide = x if x.dtype.kind == "f" else x.astype(np.float64)
    return np.where(wide > level, 255, 0).astype(np.uint8)


@quietly
def magnitude(gx, gy, *, norm="l2"):
    if gx.dtype == np.float64 and norm == "l2":
        return np.hypot(gx, gy)
    if gx.dtype.kind == "f":
        return abs(gx) + abs(gy) if norm == "l1" else np.sqrt(gx * gx + gy * gy)
    x, y = (abs(g.astype(np.int64)).astype(np.uint64) for g in (gx, gy))
    if norm == "l1":
        return fit((x + y).astype(np.int64), gx.dtype)
    square = x * x + y * y
    below = np.sqrt(square.astype(np.float64)).astype(np.uint64)
    return fit((below + (square > below * below + below)).astype(np.int64), gx.dtype)


def phase(gx, gy, *, signed=True):
    angle = np.arctan2(gy.astype(np.float64), gx.astype(np.float64))
    angle = np.where(angle < 0, angle + (2 * np.pi if signed else np.pi), angle)
    return angle if gx.dtype.kind == "f" else angle * ((128 if signed else 180) / np.pi)


def operand_pairs(draw, dtypes):
    """Like with like, the mixed pair, and each kind of broadcast."""
    height, width = draw.shape
    for dtype in dtypes:
        yield draw.array(dtype), draw.array(dtype)
    if "uint8" in dtypes:
        yield draw.array("uint8"), draw.array("int16")
        yield draw.array("int16"), draw.array("uint8", (height, 1))
    channels = draw.choice([2, 3, 4, 7])
    for first, second in [
        ((height, width, channels), (height, width, 1)),
        ((channels,), (height, width, channels)),
        ((height, 1), (width,)),
        ((height, width), ()),
    ]:
        dtype = draw.choice(dtypes)
        yield draw.array(dtype, first), draw.array(dtype, second)


NUMBERS = [3, -10, 300, -70000, 2**31, -(2**70) - 3, 0.5, -2.5, 7.0, 1e300, math.nan]


def with_numbers(draw, numbers=NUMBERS, dtypes=INTEGERS + FLOATS):
    for number in numbers:
        pair = draw.array(draw.choice(dtypes)), number
        yield pair[:: draw.choice([1, -1])]


@case(pc.add, add)
@case(pc.subtract, subtract)
def sums(draw):
    for overflow in OVERFLOWS:
        for pair in [*operand_pairs(draw, INTEGERS + FLOATS), *with_numbers(draw)]:
            yield Call(*pair, overflow=overflow)
    yield Call(draw.array("uint8"), draw.array("uint8"), dtype="int16")
    yield Call(draw.array("uint8"), -300, dtype="int16")


@case(pc.absdiff, absdiff)
def distances(draw):
    for pair in [*operand_pairs(draw, INTEGERS + FLOATS), *with_numbers(draw)]:
        yield Call(*pair)
    yield Call(draw.array("uint8"), draw.array("uint8"), dtype="int16")


@case(pc.multiply, multiply)
def products(draw):
    def policies():
        return {"overflow": draw.choice(OVERFLOWS), "rounding": draw.choice(ROUNDINGS)}

    for scale in [1, 1 / 255, 2.0 ** -draw.choice(range(1, 40)), 0.3]:
        for pair in operand_pairs(draw, INTEGERS + FLOATS):
            yield Call(*pair, scale=scale, **policies())
    for pair in with_numbers(draw):
        yield Call(*pair, **policies())
    for pair in with_numbers(draw, [3, -10, 70000, 0.5]):
        yield Call(*pair, scale=draw.choice([1 / 255, 1 / 8, 2.5]), **policies())
    yield Call(draw.array("uint8"), draw.array("uint8"), dtype="int16", **policies())


@case(pc.convert, convert)
def conversions(draw):
    for source in INTEGERS + FLOATS:
        x = draw.array(source)
        for target in INTEGERS + FLOATS:
            overflow = draw.choice(OVERFLOWS) if source in INTEGERS else "saturate"
            scale, offset = draw.choice([(0.5, 0), (1 / 255, -0.5), (-70001.25, 3)])
            yield Call(x, target, overflow=overflow, rounding=draw.choice(ROUNDINGS[2:]))
            yield Call(x, target, scale=scale, offset=offset)
            yield Call(x, target, scale=scale, overflow=overflow, rounding=draw.choice(ROUNDINGS))


@case(pc.bitwise_and, partial(bitwise, operator.and_))
@case(pc.bitwise_or, partial(bitwise, operator.or_))
@case(pc.bitwise_xor, partial(bitwise, operator.xor))
def logic(draw):
    for pair in [
        *operand_pairs(draw, INTEGERS),
        *with_numbers(draw, [15, -16, 2**40 + 5], INTEGERS),
    ]:
        yield Call(*pair)


@case(pc.bitwise_not, np.invert)
def complements(draw):
    return (Call(draw.array(dtype)) for dtype in INTEGERS)


@case(pc.floor, np.floor)
def floors(draw):
    return (Call(draw.array(dtype)) for dtype in FLOATS)


@case(pc.blend, blend)
def blends(draw):
    for channels in (1, 2, 3, 4):
        a, b = (draw.array("uint8", (*draw.shape, channels)) for _ in "ab")
        yield Call(a, b, draw.array("uint8", (*draw.shape, 1)))
    yield Call(draw.array("uint8"), draw.array("uint8"), draw.array("uint8"))
    yield Call(draw.array("uint8"), 255, 77)
    yield Call(draw.array("uint8"), draw.array("uint8"), draw.choice([0.3, 0.5, 0.999]))


@case(pc.threshold, threshold)
def thresholds(draw):
    for pair in operand_pairs(draw, INTEGERS + FLOATS):
        yield Call(*pair)
    for level in [100, 99.5, -0.5, -1, 255, 10**12, -math.inf, math.inf, math.nan]:
        yield Call(draw.array(draw.choice(INTEGERS + FLOATS)), level)
    yield Call(draw.array("uint8"), np.array(127.5))


GRADIENTS = ["int16", "int32", "float32"]


@case(pc.magnitude, magnitude)
def lengths(draw):
    for norm in ("l1", "l2"):
        for pair in operand_pairs(draw, GRADIENTS):
            yield Call(*pair, norm=norm)
    yield Call(draw.array("int16") // 64, draw.array("int16") // 64)
    yield Call(draw.array("float64"), draw.array("float64"), norm="l1")
    yield Call(draw.array("float64"), draw.array("float64")).within(relative=1e-15)


@case(pc.phase, phase)
def angles(draw):
    for signed in (True, False):
        for gx, gy in operand_pairs(draw, GRADIENTS):
            if gx.dtype.kind == "f":
                yield Call(gx, gy, signed=signed).within(1e-6, period=np.pi * (1 + signed))
            else:
                yield Call(gx, gy, signed=signed).within(0.7, period=256 if signed else None)
    for signed in (True, False):
        doubles = draw.array("float64"), draw.array("float64")
        yield Call(*doubles, signed=signed).within(4e-15, period=np.pi * (1 + signed))
