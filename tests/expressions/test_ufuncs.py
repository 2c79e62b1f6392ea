"""Each function whose result is exact, on every pair of edge values."""

import itertools

import numpy as np
import pytest

import pycompute as pc
from support.numpy_oracle import (
    DTYPES,
    FLOATS,
    FUSED_SIZE,
    INTEGERS,
    assert_same,
    edge_values,
    random_values,
    through_kernel,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = [
    "negative",
    "positive",
    "absolute",
    "fabs",
    "sign",
    "square",
    "sqrt",
    "floor",
    "ceil",
    "rint",
    "trunc",
    "invert",
    "logical_not",
    "isnan",
    "isinf",
    "isfinite",
]
BINARY = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "floor_divide",
    "remainder",
    "minimum",
    "maximum",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "equal",
    "not_equal",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "left_shift",
    "right_shift",
    "logical_and",
    "logical_or",
    "logical_xor",
]
MIXED = [("u1", "i1"), ("u1", "f4"), ("?", "i2"), ("i4", "f4"), ("u4", "i4"), ("f2", "f8")]


def check(ufunc, *arrays):
    def function(*args):
        return ufunc(*args)

    try:
        expected = function(*arrays)
    except TypeError:
        with pytest.raises(TypeError):
            through_kernel(function, *arrays)
        return
    # Which of two zeros is the smaller depends on NumPy's loop.
    is_signed = ufunc not in (np.minimum, np.maximum)
    ours = through_kernel(function, *arrays)
    context = " ".join(str(each.dtype) for each in arrays)
    assert_same(ours, expected, zeros_have_signs=is_signed, context=context)


@pytest.mark.parametrize("name", UNARY)
def test_unary(name, isa):
    for dtype in DTYPES:
        check(getattr(np, name), np.tile(edge_values(dtype), 5))


@pytest.mark.parametrize("name", BINARY)
def test_binary(name, isa):
    for a, b in [*zip(DTYPES, DTYPES, strict=True), *MIXED]:
        check(getattr(np, name), edge_values(np.dtype(a))[:, None], edge_values(np.dtype(b)))


@pytest.mark.parametrize("ufunc", [np.floor_divide, np.remainder])
def test_quotients_that_are_nearly_whole(ufunc, isa):
    rng = np.random.default_rng(0)
    for dtype, bits in [("f4", 27), ("f8", 27), ("i8", 26), ("u8", 26), ("i4", 15)]:
        sizes = np.sort(2 ** rng.uniform(0, bits, (2, 4096)))  # so that some blocks are all small
        signs = 1 if dtype == "u8" else rng.choice([-1, 1], sizes.shape)
        b, whole = (sizes * signs).astype(dtype)
        a = b * np.trunc(whole).astype(dtype)
        step = np.spacing(a) if a.dtype.kind == "f" else 1
        check(ufunc, np.stack([a - step, a, a + step]), b)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2"])
def test_every_short_integer_over_a_number(dtype):
    values = np.arange(2**16).astype(dtype)
    for divisor in {1, 2, 3, 7, 41, 47, 61, 100, 127, np.iinfo(dtype).max}:
        ours = through_kernel(lambda x, divisor=divisor: (x // divisor, x % divisor), values)
        for mine, expected in zip(ours, divmod(values, divisor), strict=True):
            assert_same(mine, expected)


def test_casts(isa):
    for source, target in itertools.product(DTYPES, DTYPES):
        if (source, target) == (np.float64, np.float16):
            continue  # NumPy's, as the next test shows
        values = edge_values(source)
        if source.kind == "f" and target in INTEGERS:  # the rest is undefined
            info = np.iinfo(target)
            values = np.concatenate([values, np.array([info.min, info.max * 0.75], source)])
            values = np.array([v for v in values if info.min <= float(v) <= info.max], source)
        values = np.tile(values, 9)
        ours = through_kernel(lambda x, target=target: x.astype(target), values)
        assert_same(ours, values.astype(target), context=f"{source} to {target}")


def test_a_double_is_rounded_to_half_only_once():
    values = np.full(FUSED_SIZE, 1 + 2**-11 + 2**-40)
    assert (pc.pipeline(lambda x: x.astype("f2"))(values) == 1 + 2**-10).all()


def test_every_half_and_the_floats_between(isa):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_same(through_kernel(lambda x: x.astype("f4"), halves), halves.astype("f4"))
    steps = np.array([0, 0xFFF, 0x1000, 0x1001], np.uint32)
    floats = (halves.astype("f4").view(np.uint32)[:, None] + steps).view(np.float32)
    assert_same(through_kernel(lambda x: x.astype("f2"), floats), floats.astype("f2"))


NUMBERS = [0, 1, 2, -1, 3, 300, 2**40, 2**63, 0.5, 0.1, 1e300, np.nan, True]
NUMBERS += [np.uint8(3), np.int64(-2), np.float32(0.1), np.float64(0.1), np.float16(2), np.True_]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_numbers_promote_and_fail_as_in_numpy(dtype):
    functions = [
        lambda x, n: x * n,
        lambda x, n: n - x,
        lambda x, n: x < n,
        lambda x, n: x // n,
        lambda x, n: np.where(x > 1, x, n),
        lambda x, n: x.clip(n, 100),
        lambda x, n: np.clip(x, None, n),
    ]
    x = np.resize(edge_values(dtype), FUSED_SIZE)
    for (index, function), number in itertools.product(enumerate(functions), NUMBERS):
        try:
            expected = function(x, number)
        except (TypeError, OverflowError) as error:
            with pytest.raises(type(error)):
                pc.pipeline(function)(x, number)
        else:
            ours = pc.pipeline(function)(x, number)
            assert_same(ours, expected, zeros_have_signs=index < 5, context=f"{index} {number!r}")


def test_powers(isa):
    for dtype, exponent in itertools.product(INTEGERS, [0, 1, 2, 5, 64]):
        x = edge_values(dtype)
        assert_same(through_kernel(lambda x, n=exponent: x**n, x), x**exponent)
    for dtype, exponent in itertools.product(FLOATS, [0, 1, 2, 0.5, -1]):
        x = edge_values(dtype)
        assert_same(through_kernel(lambda x, n=exponent: x**n, x), x**exponent)


def test_any_byte_but_zero_is_true(isa):
    flags = np.array([0, 1, 2, 255] * 20, np.uint8).view(bool)
    ours = through_kernel(lambda a, b: (a & b) * 3, flags, flags[::-1])
    assert ours.tolist() == [0, 3, 3, 0] * 20


def test_integers_to_the_powers_in_an_array(isa):
    rng, power = np.random.default_rng(5), pc.pipeline(lambda x, y: x**y)
    for dtype in INTEGERS:
        x, y = (random_values(rng, FUSED_SIZE + 1, dtype) for _ in range(2))
        small, y = y.astype("u1") % 9, y.clip(0)
        for pair in (x, y), (3, y), (x, 99):
            assert_same(power(*pair), pair[0] ** pair[1])
            assert "NumPy" not in power.explain(*pair)
        assert_same(through_kernel(power, x, small), x**small)
    x = np.arange(FUSED_SIZE)
    with pytest.raises(ValueError, match="negative"):
        power(x, x - 1)
    with pytest.raises(TypeError, match="needs the values"):
        power.configure(x, x)
