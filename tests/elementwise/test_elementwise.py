"""The element-wise family beyond the contract: exhaustive checks, Arm's outputs and hard inputs."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Draw
from cases import elementwise as reference
from cases.elementwise import FLOATS, INTEGERS, OVERFLOWS, ROUNDINGS
from support.acl import acl_cases
from support.arrays import assert_identical
from support.effort import ISAS
from support.hard_values import HARD_VALUES

A, B = (axis.ravel() for axis in np.indices((256, 256), np.uint8))
POLICIES = [{"overflow": o, "rounding": r} for o in OVERFLOWS for r in ROUNDINGS]


def check_on_every_isa(name, *args, **options):
    expected = np.asarray(getattr(reference, name)(*args, **options))
    for isa in ISAS:
        pc.set_isa(isa)
        assert_identical(getattr(pc, name)(*args, **options), expected, (isa, options))


@pytest.mark.parametrize(
    "scale", [1 / 255, np.float32(1 / 255), 0.3, 0.003, 3, *(2.0**-n for n in range(19))]
)
def test_multiply_all_uint8_pairs(scale):
    for policies, dtype in itertools.product(POLICIES, [None, "int16"]):
        check_on_every_isa("multiply", A, B, scale=scale, dtype=dtype, **policies)


@pytest.mark.parametrize("dtype", [None, "int16"])
def test_sums_of_all_uint8_pairs(dtype):
    check_on_every_isa("absdiff", A, B, dtype=dtype)
    check_on_every_isa("threshold", A, B)
    for name, overflow in itertools.product(["add", "subtract"], OVERFLOWS):
        check_on_every_isa(name, A, B, overflow=overflow, dtype=dtype)


@pytest.mark.parametrize("alpha", [0, 1, 127, 128, 254, 255])
def test_blend_all_uint8_pairs(alpha):
    check_on_every_isa("blend", A, B, alpha)
    check_on_every_isa("blend", A, alpha, B)


@pytest.mark.parametrize("dtype", INTEGERS[1:])
@pytest.mark.parametrize(
    "shift", [None, 0, 1, 2, 15, 16, 17, 30, 31, 32, 33, 47, 61, 62, 63, 64, 99]
)
def test_wide_products_are_exact(dtype, shift):
    limits = np.iinfo(dtype)
    near_powers = [sign * 2**n + d for n in range(0, 32, 3) for sign in (1, -1) for d in (-1, 0, 1)]
    edges = [*near_powers, 255, -255, 3 << 29, limits.min, limits.max, 255 << 16, 1 << 15, 1 << 16]
    values = np.array([v for v in edges if limits.min <= v <= limits.max], dtype)
    values = np.concatenate([values, Draw(1, 20).array(dtype)[0]])
    scale = 1 / 255 if shift is None else 2.0**-shift
    for policies in POLICIES:
        check_on_every_isa("multiply", values[:, None], values, scale=scale, **policies)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize(
    ("scale", "offset"), [(1.3, 5), (0.5, 0), (-0.0037, 255.5), (1 / 257, -256), (1e-7, 0)]
)
def test_scaling_to_bytes_is_right_near_ties(dtype, scale, offset):
    nudges = np.random.default_rng(0).normal(
        0, 10.0 ** np.arange(-7, -1)[:, None, None], (6, 8, 260)
    )
    near_ties = (np.arange(-2, 258) + 0.5 + nudges - offset) / scale
    x = np.zeros((near_ties.size, 40), dtype)  # far apart, so that no tie hides behind another
    x[:, 0] = reference.convert(near_ties.ravel(), dtype)
    check_on_every_isa("convert", x, "uint8", scale=scale, offset=offset)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_scaling_whole_numbers_to_bytes_keeps_the_ties_of_float64(dtype):
    x = reference.convert(np.arange(-5000, 66000), dtype)
    if dtype == "float32":
        x[5000:60000:5000] = 0.5, 3e9, -3e9, np.inf, -np.inf, np.nan, -0.0, 1e38, -1e38, 2.5, 1e-40
    for scale, offset in [(1.3, 5), (0.7, 0), (1.1, -255), (-0.003, 200.25), (255, 0), (0.1, 0.1)]:
        check_on_every_isa("convert", x, "uint8", scale=scale, offset=offset)


def test_bytes_become_floats_as_through_float64():
    rng = np.random.default_rng(0)
    usual = [(2 / 255, -1), (1 / 255, -0.2), (1e-44, 1e-45), (1e37, -3e38), (1e300, 1), (0, 1)]
    for scale, offset in [*usual, *rng.normal(size=(200, 2)).tolist()]:
        check_on_every_isa("convert", B[:4096], "float32", scale=scale, offset=offset)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_blend_by_a_mask_in_any_layout(channels):
    a, b = np.random.default_rng(0).integers(0, 256, (2, 3, 1100, channels + 1), np.uint8)
    mask = a[..., -1:].copy()
    color = np.broadcast_to(a[0, 0, :-1], (3, 1100, channels))
    for first in a[..., :-1], a[..., :-1].copy(), color:
        for alpha in mask, mask[0], mask[:, :1], a[..., -1:]:
            check_on_every_isa("blend", first, b[..., :-1].copy(), alpha)


def test_magnitude_rounds_exactly():
    small = np.arange(-1100, 1, dtype=np.int16)
    check_on_every_isa("magnitude", small[:, None], small)
    # k² + k is the largest square that rounds down to k.
    for dtype, top in (("int16", 181), ("int32", 46340)):
        y = np.arange(top, dtype=dtype)[-3000:]
        for nudge in (-1, 0, 1):
            check_on_every_isa("magnitude", y * y + nudge, y)
        extremes = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
        check_on_every_isa("magnitude", extremes[:, None], extremes)
        check_on_every_isa("magnitude", *[np.pad(extremes[:1], 40)] * 2)


@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_phase_on_the_axes(isa, dtype):
    gx, gy = np.array([[0, 5, 5, 0, -5, -5, -5, 0, 5], [0, 0, 5, 5, 5, 0, -5, -5, -5]], dtype)
    assert pc.phase(gx, gy).tolist() == [0, 0, 32, 64, 96, 128, 160, 192, 224]
    assert pc.phase(gx, gy, signed=False).tolist() == [0, 0, 45, 90, 135, 180, 45, 90, 135]


def test_float_phase_stays_below_a_turn(isa):
    gx, gy = np.float32([[1, -1, -1, 1, 0], [-1e-30, 0, 1e-30, -0.0, 0]])
    assert pc.phase(gx, gy).tolist() == [0, np.float32(np.pi), np.float32(np.pi), 0, 0]
    assert pc.phase(gx, gy, signed=False).tolist() == [0] * 5


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_become_integers_alike_everywhere(isa, dtype):
    x = np.array([np.inf, -np.inf, np.nan, 3e9, 0.5, 1.5, 2.5], dtype)
    assert pc.convert(x, "uint8").tolist() == [255, 0, 0, 255, 0, 2, 2]
    assert pc.convert(x, "int32").tolist() == [2**31 - 1, -(2**31), 0, 2**31 - 1, 0, 2, 2]
    just_below_half = np.nextafter(np.array([0.5], dtype), 0)
    assert pc.convert(just_below_half, "int16", rounding="nearest_up") == 0


@pytest.mark.parametrize("length", [5, 17, 37, 100, 20_001])
def test_tails_use_the_same_arithmetic_also_in_place(isa, length):
    a = np.full(length + 1, 65535, np.uint16)[1:]
    assert (pc.multiply(a, a) == 65535).all()
    assert (pc.multiply(a, a, out=a) == 65535).all()
    assert (pc.subtract(a, 7, out=a) == 65528).all()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_arrays_larger_than_the_cache(isa, dtype):
    length = 15_000_001 // np.dtype(dtype).itemsize
    a = np.resize(np.arange(101, dtype=dtype), length)
    out = np.zeros(length + 2, dtype)
    pc.add(a, a, out=out[1:-1])
    assert np.array_equal(out, np.pad(2 * a, 1))


def test_numbers_count_at_their_true_value():
    x = np.uint8([0, 5, 15, 255])
    assert pc.add(x, -10).tolist() == [0, 0, 5, 245]
    assert pc.subtract(260, x).tolist() == [255, 255, 245, 5]
    assert pc.multiply(x, 0.5).tolist() == [0, 2, 8, 128]
    assert pc.add(x, 10**400).tolist() == [255] * 4
    assert pc.add(x, 2**200 + 1, overflow="wrap").tolist() == [1, 6, 16, 0]
    assert pc.multiply(x, 10**400).tolist() == [0, 255, 255, 255]
    assert pc.multiply(x, 2**40, scale=1 / 255).tolist() == [0, 255, 255, 255]
    assert pc.threshold(x, x.mean()).tolist() == [0, 0, 0, 255]
    assert_identical(pc.add(x, np.int64(1)), np.uint8([1, 6, 16, 255]))
    assert_identical(pc.add(np.int16(1), x), np.int16([1, 6, 16, 256]))
    assert_identical(pc.add(np.float32([1]), 1e39), np.float32([np.inf]))
    assert_identical(pc.add(2, 0.5), np.array(2.5))
    with pytest.raises(ValueError, match="must fit int32"):
        pc.multiply(x, 2**40, scale=2**-50)


@pytest.mark.parametrize(("operation", "call", "expected"), HARD_VALUES)
def test_nothing_is_lost_on_the_way(isa, operation, call, expected):
    assert_allclose(call(operation), expected, rtol=4e-7)


def test_float_magnitude_covers_the_whole_range(isa):
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.uniform(-1, 1, 4000), rng.integers(-149, 127, 4000)).astype(np.float32)
    y = x * np.float32(rng.choice([0, 1e-30, 1e-4, 0.7, -1], 4000))
    assert_allclose(pc.magnitude(x, y), np.hypot(np.float64(x), y), rtol=2e-7, atol=2e-45)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_float_phase_stays_below_its_period(isa, dtype):
    gx, gy = np.array([[1, -1, -1, 1, 0], [-1e-30, 0, -0.0, -0.0, 0]], dtype)
    assert_allclose(pc.phase(gx, gy), [0, np.pi, np.pi, 0, 0], rtol=1e-7)
    assert not pc.phase(gx, gy, signed=False).any()


@pytest.mark.parametrize("alpha", [0.0, 0.001, 0.3, 0.5, 1.0])
def test_blend_by_a_fraction_is_rounded_once(isa, alpha):
    assert abs(pc.blend(A, B, alpha) - (A * alpha + B * (1 - alpha))).max() < 0.5001


def test_a_list_keeps_its_values():
    assert pc.subtract([1700000000123, 1700000000456], 1700000000000).tolist() == [123, 456]
    assert pc.subtract([1], [1700000000123]).tolist() == [-1700000000122]
    assert pc.convert([1700000000123], "float64").tolist() == [1700000000123]
    assert pc.add(np.float32([0]), [1e-40]) == np.float32(1e-40)
    assert pc.add([1, 2], 0.5).tolist() == [1.5, 2.5]
    assert pc.add([1, 2], 2**40).tolist() == [2**40 + 1, 2**40 + 2]
    assert pc.magnitude([2**40 + 1], [0]).tolist() == [2**40 + 1]
    assert_allclose(pc.magnitude([3e-50], [4e-50]), [5e-50], rtol=1e-15)
    for refused in (
        lambda: pc.add([2**53 + 1], 0),
        lambda: pc.add([2**63 - 1], 0),
        lambda: pc.magnitude([2**53 + 1], [0]),
        lambda: pc.magnitude(np.float32([0]), [4e-50]),
        lambda: pc.subtract(np.float32([2**24]), [2**24 + 1]),
    ):
        with pytest.raises(TypeError, match=r"do not all fit|same dtype"):
            refused()


def test_equal_numbers_of_other_kinds_get_their_own_plan():
    x = np.float32([-0.0])
    assert [np.signbit(pc.add(x, zero))[0] for zero in (0.0, -0.0, 0)] == [False, True, False]


def test_a_list_takes_the_other_operands_dtype_where_it_fits():
    assert_identical(pc.add(np.uint8([250, 1]), [10, 2]), np.uint8([255, 3]))
    assert_identical(pc.add([0.1], np.float32([0])), np.float32([0.1]))
    assert_identical(pc.add([1, 2], [3, 4]), np.int32([4, 6]))
    assert_identical(pc.add([1, 2], [0.5, 4]), np.float64([1.5, 6]))
    for misfit in ([300], [0.5], [-1]):
        with pytest.raises(TypeError, match="uint8"):
            pc.add(np.uint8([1]), misfit)


def test_an_int16_out_widens():
    x, out = np.uint8([200]), np.zeros(1, np.int16)
    assert [op(x, x, out=out)[0] for op in (pc.add, pc.multiply)] == [400, 32767]
    with pytest.raises(TypeError, match="out"):
        pc.add(x, x, dtype="uint8", out=out)


U8, F32 = np.ones(3, np.uint8), np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pc.add(U8, F32), TypeError, "a is uint8 and b is float32"),
        (lambda: pc.add(U8.astype(np.int64), 1), TypeError, "a must be .*float64; got dtype int64"),
        (lambda: pc.add(U8, "x"), TypeError, "b must be .* got str"),
        (lambda: pc.add(U8, None), TypeError, "b must be .* got NoneType"),
        (lambda: pc.add(U8.astype(object), 1), TypeError, "a must be .* got dtype object"),
        (lambda: pc.blend(U8, U8, U8[:2] > 0), ValueError, r"alpha of shape \(2,\)"),
        (lambda: pc.add(F32, 1j), TypeError, "b must be .* complex"),
        (lambda: pc.add(U8, [[1], [1, 2]]), ValueError, "b is not a regular array"),
        (lambda: pc.add(U8, U8[:2]), ValueError, r"a of shape \(3,\) and b of shape \(2,\)"),
        (lambda: pc.add(U8, U8, overflow="clip"), ValueError, "overflow .*'wrap'.*got 'clip'"),
        (lambda: pc.add(U8, U8, dtype="float32"), TypeError, "dtype must be uint8 or int16"),
        (lambda: pc.add(U8), TypeError, "'b'"),
        (lambda: pc.multiply(U8, U8, scale=0), ValueError, "scale must be positive"),
        (lambda: pc.multiply(U8, U8, scale=np.nan), ValueError, "scale must be positive"),
        (lambda: pc.multiply(U8, U8, scale="1"), TypeError, "scale must be a real number"),
        (lambda: pc.multiply(U8, U8, scale=F32), TypeError, "scale must be a real number"),
        (lambda: pc.multiply(U8, U8, rounding=1), TypeError, "rounding must be one of"),
        (lambda: pc.convert(F32, "uint8", overflow="wrap"), ValueError, "overflow"),
        (lambda: pc.convert(F32, "text"), TypeError, "dtype must be"),
        (lambda: pc.floor(U8), TypeError, "x must be an array of float32 or float64"),
        (lambda: pc.bitwise_or(U8, 0.5), TypeError, "b must be an integer"),
        (lambda: pc.bitwise_not(F32), TypeError, "a must be"),
        (lambda: pc.blend(U8, U8, 128.0), ValueError, "a float alpha must be from 0 to 1"),
        (lambda: pc.blend(U8, U8, 256), ValueError, "alpha must be a whole number"),
        (lambda: pc.blend(U8, U8, [1.0] * 3), TypeError, "alpha must be an array of uint8"),
        (lambda: pc.blend(U8, U8, F32), TypeError, "alpha must be an array of uint8"),
        (lambda: pc.magnitude(U8, U8), TypeError, "gx must be"),
        (lambda: pc.phase(F32, F32, signed="no"), TypeError, "signed must be True or False"),
    ],
)
def test_errors_name_the_argument(call, error, message):
    with pytest.raises(error, match=message):
        call()


@st.composite
def broadcast_pairs(draw, dtypes):
    shapes = draw(
        npst.mutually_broadcastable_shapes(num_shapes=2, max_dims=5, min_side=0, max_side=5)
    )
    dtype = draw(st.sampled_from(dtypes))
    return [draw(npst.arrays(dtype, shape)) for shape in shapes.input_shapes]


@given(
    broadcast_pairs(INTEGERS + FLOATS),
    st.sampled_from(POLICIES),
    st.sampled_from([1, 1 / 255, 0.25, 1.7]),
)
def test_multiply_broadcasts_and_commutes(pair, policies, scale):
    check_on_every_isa("multiply", *pair, scale=scale, **policies)
    check_on_every_isa("multiply", *pair[::-1], scale=scale, **policies)


@given(broadcast_pairs(INTEGERS))
def test_wrapping_subtraction_undoes_addition(pair):
    a, b = pair
    restored = pc.subtract(pc.add(a, b, overflow="wrap"), b, overflow="wrap")
    assert_array_equal(restored, np.broadcast_to(a, restored.shape))


@given(
    npst.arrays(st.sampled_from(INTEGERS), 9),
    st.integers() | st.floats(),
    st.sampled_from(OVERFLOWS),
)
def test_any_number_beside_integers(x, number, overflow):
    for name in ("add", "subtract", "multiply"):
        check_on_every_isa(name, x, number, overflow=overflow)
        check_on_every_isa(name, number, x, overflow=overflow)
    check_on_every_isa("absdiff", x, number)


def distance_on_circle(a, b, period):
    difference = (a.astype(np.int64) - b) % period
    return np.minimum(difference, period - difference).max()


def test_arm_multiply(isa):
    for params, inputs, outputs in acl_cases("multiply"):
        expected = outputs["out"]
        kernel, out = pc.PixelWiseMultiplicationKernel(), np.empty_like(expected)
        rounding = params["rounding"].replace("to_nearest", "nearest")
        scale = 1 / params["scale_denominator"]
        kernel.configure(inputs["a"], inputs["b"], out, scale, params["overflow"], rounding)
        kernel.run(kernel.window())
        # Arm's float32 arithmetic is one off for negative and for very large products.
        if scale == 1 / 255 and expected.dtype == np.int16:
            assert distance_on_circle(out, expected, 65536) <= 1
            product = inputs["a"].astype(np.int64) * inputs["b"]
            sure = (product > -128) & (product < 4_000_000)
            out, expected = out[sure], expected[sure]
        if expected.dtype == np.float32:  # and it overflows before it applies the scale
            spoilt = np.isinf(expected) & np.isfinite(out)
            exact = inputs["a"][spoilt].astype(float) * inputs["b"][spoilt] * scale
            assert_allclose(out[spoilt], exact, rtol=2e-7)
            out, expected = out[~spoilt], expected[~spoilt]
        assert_array_equal(out, expected)


@pytest.mark.parametrize("name", ["add", "subtract", "absdiff"])
def test_arm_sums(isa, name):
    for params, inputs, outputs in acl_cases(name):
        dtype = params.pop("out_dtype")
        assert_identical(getattr(pc, name)(**inputs, **params, dtype=dtype), outputs["out"])


def test_arm_magnitude_and_phase(isa):
    for params, inputs, outputs in acl_cases("magnitude"):
        error = distance_on_circle(pc.magnitude(**inputs, **params), outputs["out"], 1 << 20)
        assert error <= (params["norm"] == "l2")
    for params, inputs, outputs in acl_cases("phase"):
        result = pc.phase(**inputs, signed=params["kind"] == "signed")
        assert distance_on_circle(result, outputs["out"], 256) <= 1
