import itertools

import numpy as np
import pytest

import pycompute as pc
from support.numpy_oracle import DTYPES, FUSED_SIZE, assert_same, random_values, through_kernel

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = ["min", "max", "any", "all", "argmin", "argmax", "count_nonzero"]
# Short and long runs, kept and reduced, with and without tails.
CUTS = [
    ((1,), None),
    ((40_001,), 0),
    ((700, 3), 0),
    ((700, 3), 1),
    ((37, 601), 0),
    ((37, 601), -1),
    ((5, 1, 49), 1),
    ((9, 30, 7), 1),
    ((9, 30, 7), None),
    ((20, 6, 50), (0, 2)),
]


@pytest.mark.parametrize("name", [*EXACT, "sum"])
def test_exact_reductions(name, isa):
    rng = np.random.default_rng(0)
    dtypes = [each for each in DTYPES if name != "sum" or each.kind != "f"]
    cases = zip(
        itertools.cycle(dtypes), [*CUTS, *CUTS[1:], *CUTS[2:]], itertools.cycle([True, False])
    )
    for dtype, (shape, axis), keepdims in cases:
        if name.startswith("arg") and isinstance(axis, tuple):
            continue

        def function(x, axis=axis, keepdims=keepdims):
            return getattr(np, name)(x[::-1], axis, keepdims=keepdims)

        x = random_values(rng, shape, dtype)
        ours, expected = through_kernel(function, x), np.asarray(function(x))
        assert_same(ours, expected, zeros_have_signs=False, context=f"{dtype} {shape} {axis}")


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
def test_sums_of_floats(name, isa):
    rng = np.random.default_rng(1)
    for dtype, (shape, axis) in itertools.product(["f4", "f8", "u1"], CUTS):
        x = rng.uniform(1, 99, shape).astype(dtype)
        ours = through_kernel(lambda x, axis=axis: getattr(x, name)(axis=axis), x)
        assert ours.dtype == getattr(x, name)(axis=axis).dtype
        exact = getattr(x.astype("f8"), name)(axis=axis)
        np.testing.assert_allclose(ours, exact, 2e-6 if dtype == "f4" else 1e-13)


def test_a_long_sum_is_accurate_and_the_same_everywhere():
    x = np.random.default_rng(2).random(1_000_003, np.float32)
    total = pc.pipeline(lambda x: (x * x).sum())
    results = set()
    for isa, threads in itertools.product(pc.available_isas(), (1, 3)):
        pc.set_isa(isa)
        pc.set_num_threads(threads)
        results.add(total(x))
    (result,) = results
    assert result == pytest.approx((x * x).sum(dtype="f8"), rel=3e-7)


def test_options():
    x = np.random.default_rng(3).integers(0, 256, (300, 70), np.uint8)
    for function in (
        lambda x: x.sum(0, dtype=np.uint8),
        lambda x: x.sum(0, np.int16),
        lambda x: x.mean(1, dtype="f4"),
        lambda x: np.var(x, axis=0, ddof=1),
        lambda x: x.max(axis=1, initial=250),
        lambda x: x.sum(axis=1, where=x > 9),
        lambda x: x.sum(axis=()),
    ):
        ours, expected = pc.pipeline(function)(x), function(x)
        assert ours.dtype == expected.dtype
        np.testing.assert_allclose(ours, expected, 1e-6)
    for axis in (2, (0, 0), 1.0):
        with pytest.raises((ValueError, TypeError)) as theirs:
            x.sum(axis)
        with pytest.raises(theirs.type):
            pc.pipeline(lambda x, axis=axis: x.sum(axis))(x)


def test_a_broadcast_array_counts_each_time():
    x = np.broadcast_to(np.arange(200)[:, None], (200, 100))
    assert through_kernel(lambda x: x.sum(1), x).tolist() == list(range(0, 20_000, 100))


def test_a_whole_reduction_is_a_real_scalar_and_its_operand_lives_on():
    @pc.pipeline
    def centred(x):
        doubled = x * 2
        most = doubled.max()
        assert type(most) is np.int64
        least = doubled.min()
        x += 1
        return doubled - most + least

    x = np.arange(FUSED_SIZE)
    assert_same(centred(x.copy()), 2 * x - 2 * x[-1])


@pytest.mark.parametrize("name", ["var", "std"])
def test_a_spread_where_a_mask_says(name):
    x = np.random.default_rng(4).uniform(1, 99, (300, 70))
    for dtype, axis in ("f4", None), ("f8", 0), ("u1", 1):

        def function(x, axis=axis):
            return getattr(x, name)(axis, None, None, 1, where=x > 20)

        expected = function(x.astype(dtype))
        for ours in (
            through_kernel(function, x.astype(dtype)),
            pc.pipeline(function)(x.astype(dtype)),
        ):
            assert ours.dtype == expected.dtype
            np.testing.assert_allclose(ours, expected, 2e-6 if dtype == "f4" else 1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_spread_of_a_whole_array_loses_no_digits(dtype):
    noise, eps = np.random.default_rng(5).normal(size=100_003), np.finfo(dtype).eps
    ramp, variance = np.arange(len(noise)), pc.pipeline(lambda x: x.var(ddof=1))
    outliers = np.where(ramp % 2048, noise, 1e4)
    for values in noise, noise + 0.01 / eps, noise + ramp, outliers, noise * 0 + 0.1:
        x, results = values.astype(dtype), set()
        for isa, threads in zip(pc.available_isas(), itertools.cycle((1, 3))):
            pc.set_isa(isa)
            pc.set_num_threads(threads)
            results.add(variance(x))
        (result,) = results
        assert type(result) is dtype
        exact = (x.astype(np.longdouble) - x[1]).var(ddof=1)
        assert abs(result - exact) <= 8 * eps * exact
    for special in np.inf, np.nan, np.finfo(dtype).max:
        x[7] = special
        assert_same(variance(x), x.var(ddof=1))


def test_a_reduction_of_a_computed_array_stores_nothing_else():
    @pc.pipeline
    def is_typical(x):
        return abs(x - x.mean()) < x.std()

    assert f"float64[{FUSED_SIZE}]" not in is_typical.explain(np.arange(FUSED_SIZE, dtype="f8"))
