"""Small products, gemv and reduce, beyond the contract."""

import itertools

import numpy as np
import pytest

import pycompute as pc
from cases import dense_vectors as reference
from support.arrays import assert_identical, beside_guard_page, scribbled
from support.large_sums import check_large_sums

each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
EXTREMES = ["min", "max", "argmin", "argmax"]


def whole_numbers(dtype, *shape):
    """Their sums are exact in any order. The last one stands before an unreadable page."""
    values = np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)
    return beside_guard_page(values, at_end=True)


def turned(array):
    """The same values, with the last two axes swapped in memory."""
    return array.swapaxes(-1, -2).copy().swapaxes(-1, -2)


@each_dtype
def test_every_small_product_in_place(isa, dtype):
    shapes = [*itertools.product(range(1, 8), [3], [*range(1, 19), 23, 32])]
    shapes += [(n, n, n) for n in (*range(1, 34), 40)] + [(100, 4, 4), (4, 100, 4), (4, 4, 100)]
    for m, k, n in shapes:
        a, b, c = (whole_numbers(dtype, 3, *core) for core in [(m, k), (k, n), (m, n)])
        expected = 2 * a @ b - c
        assert_identical(pc.gemm(a, b, c, alpha=2, beta=-1, out=c), expected, (m, k, n))


@each_dtype
@pytest.mark.parametrize("shape", [(3, 3, 3), (6, 3, 6), (1, 6, 3), (9, 11, 13)], ids=str)
def test_small_products_of_transposed_and_broadcast_operands(isa, dtype, shape):
    m, k, n = shape
    operands = [whole_numbers(dtype, 70, *core) for core in [(m, k), (k, n), (m, n)]]
    forms = [(x, turned(x), turned(x[0])) for x in operands]
    for a, b, c in itertools.product(*forms):
        expected = a @ b + c
        for out in (scribbled(expected), turned(scribbled(expected))):
            pc.gemm.configure(a, b, c, out=out).run()
            np.testing.assert_array_equal(out, expected)


@each_dtype
def test_every_small_gemv_in_place(isa, dtype):
    for m, n in itertools.product([*range(1, 11), 17], [*range(10), 17, 70]):
        a, x, y = (whole_numbers(dtype, 3, *core) for core in [(m, n), (n,), (m,)])
        expected = 2 * (a * x[:, None]).sum(-1) - y
        assert_identical(pc.gemv(turned(a), turned(x), turned(y), alpha=2, beta=-1), expected)
        assert_identical(pc.gemv(a, x, y, alpha=2, beta=-1, out=y), expected, (m, n))


@pytest.mark.parametrize("shape", [(3, 70_001), (9, 9000), (2100, 130), (600, 13_000)], ids=str)
def test_large_gemv_in_either_orientation(isa, shape):
    a, x, y = (whole_numbers("float32", *each) for each in (shape, shape[1:], shape[:1]))
    for matrix in (a, turned(a)):
        assert_identical(pc.gemv(matrix, x, y), a @ x + y)


@pytest.mark.parametrize("n", [3, 7, 200])
def test_beta_zero_reads_nothing(isa, n):
    a, nans = whole_numbers("float32", n, n), np.full((n, n), np.nan, np.float32)
    assert_identical(pc.gemm(a, a, nans, beta=0), a @ a)
    for matrix in (a, turned(a)):
        assert_identical(pc.gemv(matrix, a[0], nans[0], beta=0), a @ a[0])


def test_an_empty_inner_axis_leaves_the_addend(isa):
    c = whole_numbers("float32", 5, 3)
    a, b = np.ones((5, 0), np.float32), np.ones((0, 3), np.float32)
    assert_identical(pc.gemm(a, b, c, beta=2), 2 * c)
    assert_identical(pc.gemv(a, b[:, 0], c[:, 0].copy(), beta=2), 2 * c[:, 0])


@each_dtype
@pytest.mark.parametrize("op", pc.ReduceOp)
def test_every_axis_of_plain_and_transposed_arrays(isa, dtype, op):
    shapes = [(9, n) for n in (*range(1, 18), 300)] + [(2, 3, 5, 9), (4, 1, 6), (2100, 2)]
    shapes += [(1601, 603)]
    for x in (whole_numbers(dtype, *shape) for shape in shapes):
        for view, axis in itertools.product((x, turned(x)), range(x.ndim)):
            kernel = pc.reduce.configure(view, op, axis=axis)
            kernel.run()
            expected = reference.reduce(x, op, axis=axis).astype(kernel.out.dtype)
            assert_identical(kernel.out, expected, (x.shape, axis))


@each_dtype
@pytest.mark.parametrize("op", [*EXTREMES, "sum"])
@pytest.mark.parametrize("length", [3, 37, 301])
def test_nan_at_each_position(isa, dtype, op, length):
    x = whole_numbers(dtype, length, length)
    x[:, -1] = x[np.diag_indices(length)] = np.nan
    x[:-1:2, -1] = np.inf
    for view in (x, turned(x)):
        assert_identical(pc.reduce(view, op), getattr(x, op)(-1))


@pytest.mark.parametrize("op", [*EXTREMES, "sum"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 10, -10])
def test_the_first_extreme_wins_across_blocks_and_segments(isa, op, value):
    x = whole_numbers("float32", 3, 70_000)
    x[0, [0, 5000]] = x[1, [4096, 40_000, 69_999]] = x[2, -1] = value
    for view in (x, turned(x)):
        assert_identical(pc.reduce(view, op), getattr(x, op)(-1))


@each_dtype
@pytest.mark.parametrize("op", pc.ReduceOp)
@pytest.mark.parametrize(
    "shape", [(75, 8), (75, 12), (75, 16), (11, 100), (7, 1001), (6, 20_000), (2, 300_001)], ids=str
)
def test_a_line_gives_the_same_bytes_alone_and_among_others(isa, dtype, op, shape):
    x = beside_guard_page(np.random.default_rng(0).normal(1, 1, shape).astype(dtype), at_end=True)
    kernel = pc.reduce.configure(x, op)
    kernel.run()
    np.testing.assert_allclose(kernel.out, reference.reduce(x, op, axis=-1), rtol=1e-5)
    assert_identical(pc.reduce(x.repeat(2, axis=1)[:, ::2], op), kernel.out)
    if shape[1] < 4096:  # longer lines are cut by the whole shape
        assert_identical(np.concatenate([pc.reduce(line[None], op) for line in x]), kernel.out)


def test_minus_zero_is_below_zero_wherever_it_stands(isa):
    x = np.zeros((3, 9000), np.float32)
    x[[0, 1, 2], [0, 5000, -1]] = -0.0
    for view in (x, turned(x)):
        assert np.signbit(pc.reduce(view, "min")).all()
        assert not np.signbit(pc.reduce(-view, "max")).any()
        assert not pc.reduce(view, "argmin").any()


def test_the_column_means_of_twenty_million_ones():
    ones = np.broadcast_to(np.ones(2, np.float32), (20_000_000, 2))
    assert pc.reduce(ones, "mean", axis=0).tolist() == [1, 1]


@each_dtype
def test_long_sums_keep_their_accuracy(isa, dtype):
    x = np.full((2, 500_000), 0.1, dtype)
    exact = float(x[0, 0]) * x.shape[1]
    for view in (x, turned(x)):
        np.testing.assert_allclose(pc.reduce(view, "sum"), exact, rtol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("axis", [0, 1])
def test_empty_axes(isa, axis):
    x = np.ones((3, 0) if axis else (0, 3), np.float32)
    assert pc.reduce(x, "sum", axis=axis).tolist() == [0, 0, 0]
    assert np.isnan(pc.reduce(x, "mean", axis=axis)).tolist() == [True] * 3
    for op in EXTREMES:
        assert pc.reduce(x, op, axis=1 - axis).shape == (0,)
        with pytest.raises(ValueError, match=f"at least one element along axis {axis}"):
            pc.reduce(x, op, axis=axis)


@pytest.mark.parametrize(
    ("shapes", "function"),
    [
        ([(9000, 4, 6), (9000, 6)], lambda a, x: pc.gemv(pc.add(a, a), x)),
        ([(40_000, 6), (6,)], lambda a, x: pc.gemv(a, x)),
        ([(9000, 4, 6), (6, 3)], lambda a, b: pc.gemm(pc.add(a, a), b)),
        ([(9000, 4, 6), (6,)], lambda a, b: pc.reduce(pc.add(a, b), "max", axis=1)),
        ([(4, 9000, 6), (6,)], lambda a, b: pc.reduce(pc.add(a, b), "sum", axis=0)),
    ],
    ids=["gemv", "tall gemv", "gemm", "reduce", "reduce the first axis"],
)
def test_strips_of_a_pipeline(shapes, function):
    def halved(a, b):
        return pc.multiply(function(a, b), 0.5)

    arrays = [whole_numbers("float32", *shape) for shape in shapes]
    assert_identical(pc.pipeline(halved)(*arrays), halved(*arrays))


MATRIX = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("operation", "args", "options", "error", "message"),
    [
        (pc.gemv, (MATRIX[0], MATRIX[0]), {}, ValueError, r"a must have shape \(..., m, n\)"),
        (pc.gemv, (MATRIX, [1, 2]), {}, ValueError, r"x must have shape \(..., 3\); got \(2,\)"),
        (pc.gemv, (MATRIX, 1.0), {}, ValueError, r"x must have shape \(..., 3\); got \(\)"),
        (pc.gemv, (MATRIX, np.ones(3)), {}, TypeError, "a is float32 and x is float64"),
        (pc.gemv, (MATRIX, MATRIX[0], MATRIX[0]), {}, ValueError, "y must broadcast"),
        (pc.gemv, (np.ones((4, 2, 3), "f4"), MATRIX), {}, ValueError, "do not broadcast"),
        (pc.gemv, (MATRIX, MATRIX[0]), {"alpha": "2"}, TypeError, "alpha must be a real number"),
        (pc.reduce, (MATRIX, "product"), {}, ValueError, "op must be one of 'sum'"),
        (pc.reduce, (MATRIX, "sum"), {"axis": 2}, ValueError, "axis must be from -2 to 1"),
        (pc.reduce, (MATRIX, "sum"), {"axis": None}, TypeError, "axis must be an integer"),
        (pc.reduce, (np.ones(()), "sum"), {}, ValueError, "x must have at least one axis"),
        (pc.reduce, (np.ones(3, np.uint8), "sum"), {}, TypeError, "x must .*float32"),
    ],
)
def test_bad_input_is_refused(operation, args, options, error, message):
    with pytest.raises(error, match=message):
        operation(*args, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [3, 20, 700, 70_000])
def test_sums_and_means_do_not_overflow_on_the_way(isa, dtype, length):
    check_large_sums(pc.reduce, dtype, length)


def test_factors_that_would_be_ignored_or_overflow_are_refused():
    a = np.ones((2, 2), np.float32)
    for product, x in [(pc.gemm, a), (pc.gemv, a[0])]:
        assert_identical(product(a, x, beta=0), 2 * x)
        with pytest.raises(ValueError, match="beta scales"):
            product(a, x, beta=1, out=x.copy())
        with pytest.raises(ValueError, match="alpha must fit"):
            product(a, x, alpha=1e39)
