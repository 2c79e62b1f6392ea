"""gemm beyond the contract: each of the driver's methods at its block edges, and hard inputs."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycompute as pc
from support.arrays import assert_identical, beside_guard_page, every_other, fortran, scribbled
from support.effort import EMULATED

rng = np.random.default_rng(0)

SHAPES = [
    (13, 257, 35),
    (7, 513, 290),
    (101, 300, 9),
    (200, 1100, 17),
    (6, 130, 530),
    (4, 70, 2100),
    (50, 4200, 3),
    (2, 4200, 41),
    (1, 99, 300),
    (300, 99, 1),
    (130, 3, 270),
    (11, 261, 1024),
]


def whole_numbers(dtype, *shape):
    """Their products are exact in any order."""
    return rng.integers(-3, 4, shape).astype(dtype)


def guarded(array, turned):
    """At the end of the readable memory, and as a transposed view if asked."""
    return (
        beside_guard_page(array.T, at_end=True).T
        if turned
        else beside_guard_page(array, at_end=True)
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", SHAPES[::2] if EMULATED else SHAPES, ids=str)
def test_every_transposition_at_the_block_edges(isa, dtype, shape):
    m, k, n = shape
    a, b, c = whole_numbers(int, m, k), whole_numbers(int, k, n), whole_numbers(int, m, n)
    expected = (2 * (a @ b) - 3 * c).astype(dtype)
    for turns in list(itertools.product([False, True], repeat=4))[:: 3 if EMULATED else 1]:
        *inputs, out = (
            guarded(x.astype(dtype), turn) for x, turn in zip((a, b, c, c), turns, strict=True)
        )
        pc.gemm.configure(*inputs, alpha=2, beta=-3, out=out).run()
        assert_array_equal(out, expected, str(turns))
    c = c.astype(dtype)
    assert_array_equal(
        pc.gemm(a.astype(dtype), pc.constant(b.astype(dtype)), c, alpha=2, beta=-3, out=c), expected
    )


@pytest.mark.parametrize(
    "shape",
    [
        ((70, 300), (300, 130)),
        ((5, 400), (400, 700)),
        ((9, 30, 90), (90, 50)),
        ((9, 523), (523, 1024)),
    ],
    ids=str,
)
def test_threads_and_windows_change_no_byte(isa, shape):
    a, b = (rng.standard_normal(each, np.float32) for each in shape)
    pc.set_num_threads(1)
    expected = pc.gemm(a, b)
    for threads, operand in itertools.product((2, 3), (b, pc.constant(b))):
        pc.set_num_threads(threads)
        assert_identical(pc.gemm(a, operand), expected)
        kernel = pc.gemm.configure(a, operand, out=np.zeros_like(expected))
        for window in [kernel.window()[..., :19], *kernel.window()[..., 19:].split(7)]:
            kernel.run(window)
        assert_identical(kernel.out, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows", [7, 12, 20])
def test_rows_that_are_a_power_of_two_apart(isa, dtype, rows):
    a = guarded(whole_numbers(dtype, rows, 512), False)[:, -403:]
    b = guarded(whole_numbers(dtype, 403, 1024), False)[:, -701:]
    out = np.zeros((rows, 701), dtype)
    pc.gemm.configure(a, b, out=out).run()
    assert_array_equal(out, a @ b)


def test_few_rows_and_a_huge_b(isa):
    a, b = whole_numbers("float64", 16, 101), whole_numbers("float64", 101, 10_001)
    pc.set_num_threads(1)
    assert_array_equal(pc.gemm(a, b), a @ b)


@pytest.mark.parametrize("size", [3, 50])
def test_beta_zero_reads_no_old_values(isa, size):
    a, c = np.ones((size, size)), np.full((size, size), np.nan)
    assert (pc.gemm(a, a, c, beta=0, out=c) == size).all()
    assert (pc.gemm(a[:, :0], a[:0], c, beta=2, out=c) == 2 * size).all()
    assert not pc.gemm(a[:, :0], a[:0]).any()


def test_plain_operands_are_never_stale():
    a, b = np.ones((2, 40, 40), np.float32)
    plain, packed = pc.gemm.configure(a, b), pc.gemm.configure(a, pc.constant(b))
    for factor in (1, 2):
        b *= factor
        plain.run(), packed.run()
        assert (plain.out == 40 * factor).all()
        assert (packed.out == 40).all()
    packed.bind(b=pc.constant(b))
    packed.run()
    assert (packed.out == 80).all()


def test_a_constant_may_play_several_parts():
    x, y = (whole_numbers("float32", 40, 40) for _ in "xy")
    first, second = pc.constant(x), pc.constant(y)
    assert_array_equal(pc.gemm(first, second), x @ y)
    assert_array_equal(pc.gemm(x, first, second), x @ x + y)


def test_nan_and_infinity_stay_in_their_rows_and_columns(isa):
    a, b = np.ones((21, 70), np.float32), np.ones((70, 37), np.float32)
    a[20, 69], b[0, 36] = np.inf, np.nan
    expected = np.full((21, 37), 70, np.float32)
    expected[20], expected[:, 36] = np.inf, np.nan
    assert_array_equal(pc.gemm(a, b), expected)


def test_lists_follow_the_arrays():
    assert_identical(pc.gemm([[1, 2]], np.float32([[3], [4]]), 1), np.float32([[12]]))
    assert_identical(pc.gemm([[1, 2]], [[3], [4]]), np.float64([[11]]))


SQUARE = np.ones((4, 4))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: pc.gemm(SQUARE, SQUARE[:3]),
            ValueError,
            r"b must have 4 rows; got shape \(3, 4\)",
        ),
        (lambda: pc.gemm(SQUARE, SQUARE[0]), ValueError, "b must have shape"),
        (lambda: pc.gemm(np.ones((2, 4, 4)), np.ones((3, 4, 4))), ValueError, "batch axes"),
        (lambda: pc.gemm(SQUARE, SQUARE, np.ones(3)), ValueError, "c must broadcast"),
        (lambda: pc.gemm(SQUARE, SQUARE.astype("f4")), TypeError, "a is float64 and b is float32"),
        (lambda: pc.gemm(SQUARE.astype(int), SQUARE), TypeError, "float32 or float64"),
        (lambda: pc.gemm(SQUARE, SQUARE, out=SQUARE), ValueError, "out overlaps a"),
        (lambda: pc.gemm.configure(SQUARE, SQUARE).bind(SQUARE.T), ValueError, "contiguous axis"),
    ],
)
def test_errors_name_the_argument(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_one_row_whose_elements_are_apart(isa):
    a, b = whole_numbers("float64", 1, 200)[:, ::2], whole_numbers("float64", 100, 70)
    out = np.zeros((1, 140))
    pc.gemm.configure(a, b, out=out[:, ::2]).run()
    assert_array_equal(out[:, ::2], a @ b)
    assert not out[:, 1::2].any()
    pc.solve_triangular.configure(np.eye(100) * 2, a, right=True, out=a).run()
    assert_array_equal(out[:, ::2], 2 * a @ b)


@pytest.mark.parametrize("shape", [(1, 270, 257), (3, 300, 700), (12, 300, 700), (700, 300, 3)])
def test_the_layout_of_out_changes_no_byte(isa, shape):
    rows, inner, columns = shape
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((rows, inner), "f4"), rng.standard_normal((inner, columns), "f4")
    expected = pc.gemm(a, b)
    for layout in (fortran, every_other):
        assert_identical(pc.gemm(a, b, out=layout(scribbled(expected))), expected)
