"""The transcendental functions, against references of higher precision."""

import functools

import numpy as np
import pytest
from scipy import special

from support.numpy_oracle import through_kernel

COUNT = 10_000

# Each function, and the usual range of each of its arguments.
RANGES = {
    np.exp: [(-20, 20)],
    np.exp2: [(-30, 30)],
    np.expm1: [(-2, 2)],
    np.log: [(0, 3)],
    np.log2: [(0, 3)],
    np.log10: [(0, 3)],
    np.log1p: [(-1, 2)],
    np.sin: [(-20, 20)],
    np.cos: [(-20, 20)],
    np.tanh: [(-3, 3)],
    np.arctan: [(-3, 3)],
    np.arctan2: [(-3, 3), (-3, 3)],
    np.hypot: [(-3, 3), (-3, 3)],
    np.power: [(0, 3), (-30, 30)],
    special.erf: [(-3, 3)],
    special.expit: [(-20, 20)],
}

each_function = pytest.mark.parametrize("function", RANGES, ids=lambda function: function.__name__)
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(autouse=True)
def _no_warnings():
    with np.errstate(all="ignore"):
        yield


def fused(function, *arguments):
    return through_kernel(lambda *arrays: function(*arrays), *arguments)


def long_erf(x):
    """The series of erf(x) exp(x²), whose terms have one sign. SciPy's erf stops at float64."""
    x = np.clip(x, -6.5, 6.5)
    ratio, total = 2 * x * x, np.ones_like(x)
    for k in range(130, 0, -1):
        total = 1 + total * ratio / (2 * k + 1)
    return x * total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))


def reference(function, *arguments):
    if arguments[0].dtype == np.float32:
        return function(*(each.astype(np.float64) for each in arguments))
    if np.finfo(np.longdouble).nmant < 63:
        pytest.skip("long double is no wider than float64 here")
    precise = long_erf if function is special.erf else function
    return precise(*(each.astype(np.longdouble) for each in arguments))


def errors_in_last_places(found, true):
    info = np.finfo(found.dtype)
    # Infinity counts as the number that would follow the largest.
    beyond = np.ldexp(true.dtype.type(1), info.maxexp)
    found, true = (np.clip(each, -beyond, beyond) for each in (found.astype(true.dtype), true))
    exponents = np.frexp(np.clip(abs(true), info.tiny, info.max))[1]
    errors = np.ldexp(abs(found - true), info.nmant + 1 - exponents)
    return np.where(np.isnan(found) & np.isnan(true), 0, errors)


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, 2**24 - 1, info.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def edges(dtype):
    """The surroundings of the places where results overflow, vanish, or change their formula."""
    info = np.finfo(dtype)
    octaves = np.array(
        [0.5, info.maxexp - 1, info.maxexp, info.minexp, info.minexp - info.nmant - 1]
    )
    places = [
        *octaves,
        *octaves * np.log(2),
        *np.pi / 2 * np.array([0.5, 1, 2, 3, 29, 161, 5000, 100_000, 10**11]),
        *2.0 ** np.array([-1, -0.5, 0, 0.5, 1, 2, 13, 18, 20, 32, 40]),
        *(6, 20, 40, info.tiny, np.sqrt(info.tiny), np.sqrt(info.max), info.max / 4, info.max),
    ]
    bits = np.array(places, dtype).view(f"i{info.bits // 8}")
    near = np.add.outer(bits, np.arange(-4, 5, dtype=bits.dtype)).ravel().view(dtype)
    near = near[np.isfinite(near)]
    return np.concatenate([near, -near])


def hard_powers(rng, dtype, count):
    """Results of every size from bases near 1, and negative bases with whole exponents."""
    info = np.finfo(dtype)
    bases = rng.uniform(0.5, 2, count)
    octaves = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 2, count)
    exponents = octaves / np.log2(bases)
    return np.append(bases, -bases), np.append(exponents, np.rint(exponents))


@functools.cache
def sample(function, dtype):
    rng = np.random.default_rng(0)
    count = COUNT // 4
    columns = [
        [
            np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype) * 1,  # quiet NaNs
            rng.uniform(low, high, 2 * count),
            rng.choice([-1, 1], count) * 2 ** rng.uniform(-30, 42, count),
            rng.permutation(edges(dtype)),
        ]
        for low, high in RANGES[function]
    ]
    if function is np.power:
        for column, more in zip(columns, hard_powers(rng, dtype, count), strict=True):
            column.append(more)
    arguments = [np.concatenate(column, dtype=dtype) for column in columns]
    return arguments, reference(function, *arguments)


@each_function
@each_dtype
def test_results_are_within_four_last_places(isa, function, dtype):
    arguments, true = sample(function, dtype)
    found = fused(function, *arguments)
    assert found.dtype == dtype
    errors = errors_in_last_places(found, true)
    worst = errors.argmax()
    assert errors[worst] <= 4, [each[worst] for each in arguments]


@each_function
@each_dtype
def test_special_values_are_numpys(isa, function, dtype):
    arguments = [each.ravel() for each in np.meshgrid(*[special_values(dtype)] * function.nin)]
    found, expected = fused(function, *arguments), function(*arguments)
    is_special = np.isin(abs(expected), [0, 1, np.inf]) | np.isnan(expected)
    np.testing.assert_array_equal(found[is_special], expected[is_special])
    has_sign = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[has_sign]), np.signbit(expected[has_sign]))
    assert errors_in_last_places(found, reference(function, *arguments)).max() <= 4


@each_function
@each_dtype
def test_a_result_does_not_depend_on_its_neighbours(isa, function, dtype):
    arguments, _ = sample(function, dtype)
    order = np.random.default_rng(1).permutation(arguments[0].size)
    shuffled = fused(function, *(each[order] for each in arguments))
    np.testing.assert_array_equal(shuffled, fused(function, *arguments)[order])


@each_dtype
def test_whole_results_are_exact(isa, dtype):
    info = np.finfo(dtype)
    octaves = np.arange(info.minexp - info.nmant, info.maxexp)
    twos = np.ldexp(dtype(1), octaves)
    np.testing.assert_array_equal(fused(np.exp2, octaves.astype(dtype)), twos)
    np.testing.assert_array_equal(fused(np.log2, twos), octaves)

    decades = range(-info.precision, info.precision + 1)
    tens = np.array([float(f"1e{decade}") for decade in decades], dtype)
    np.testing.assert_array_equal(fused(np.log10, tens), decades)

    powers = [(x, y, x**y) for x in range(-99, 100) for y in range(30) if abs(x**y) < 2**info.nmant]
    bases, exponents, expected = np.array(powers, dtype).T
    np.testing.assert_array_equal(fused(np.power, bases, exponents), expected)
