import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from support.matrix_layers import LAYERS, check_layer

rng = np.random.default_rng(0)


def place(kernel, primary, secondary, result):
    kernel.primary_source_matrix_origin = primary
    kernel.secondary_source_matrix_origin = secondary
    kernel.result_matrix_origin = result
    return kernel


def test_defaults_are_the_whole_matrices():
    kernel = pc.MatrixBinaryKernel(pc.gemm)
    assert isinstance(kernel, pc.Kernel)
    assert (kernel.result_matrix_origin, kernel.batch_start, kernel.batch_size) == ((0, 0), 0, None)
    with pytest.raises(RuntimeError, match="configure"):
        kernel.run()
    a, b = rng.normal(size=(3, 4, 5)), rng.normal(size=(5, 2))
    kernel.configure(a, pc.constant(b), alpha=2)
    kernel.run()
    assert_allclose(kernel.out, 2 * a @ b)


def test_only_the_block_and_the_batch_range_are_written(isa):
    a, b, c = (rng.normal(size=(6, 30, 40)) for _ in range(3))
    kernel = pc.MatrixBinaryKernel(pc.gemm, primary_shape=(9, 20), secondary_shape=(20, 17))
    out = np.zeros_like(c)
    kernel.configure(a, b, c, beta=3, out=out)
    for start, size, (y, x) in [(1, 2, (0, 23)), (4, None, (21, 5)), (6, 0, (0, 0))]:
        expected, batch = out.copy(), slice(start, None if size is None else start + size)
        place(kernel, (2, 3), (10, 1), (y, x))
        kernel.batch_start, kernel.batch_size = start, size
        block = np.s_[batch, y : y + 9, x : x + 17]
        expected[block] = a[batch, 2:11, 3:23] @ b[batch, 10:, 1:18] + 3 * c[block]
        assert kernel.window() == pc.Window((0, len(a[batch])), (0, 9), (0, 17))
        for window in kernel.window().split(5):
            kernel.run(window)
        assert_allclose(out, expected, atol=1e-12)
    assert kernel.out is out


def test_vectors_have_one_block_axis():
    a, x, y = rng.normal(size=(8, 9)), rng.normal(size=(3, 12)), np.ones((3, 10))
    kernel = pc.MatrixBinaryKernel(pc.gemv, primary_shape=(4, 5), secondary_shape=(5,))
    assert kernel.secondary_source_matrix_origin == (0,)
    kernel.configure(a, x, y, out=y)
    place(kernel, (1, 2), (7,), (6,)).batch_start = 2
    kernel.run()
    assert_allclose(y[2, 6:], a[1:5, 2:7] @ x[2, 7:] + 1)
    assert (y != 1).sum() == 4


def test_pivots_follow_the_batch_range_only():
    a, b = rng.normal(size=(4, 5, 5)), rng.normal(size=(4, 8, 6))
    factors, pivots, _ = pc.lu(a)
    kernel = pc.MatrixBinaryKernel(pc.solve_lu, secondary_shape=(5, 2))
    kernel.configure(np.zeros_like(factors), b, pivots=pivots)
    kernel.bind(factors)
    kernel.secondary_source_matrix_origin, kernel.batch_start = (3, 4), 1
    kernel.run()
    assert_allclose(a[1:] @ kernel.out[1:], b[1:, 3:, 4:], atol=1e-9)
    assert not kernel.out[0].any()


def test_one_right_hand_side():
    factor, b = np.tril(rng.normal(size=(5, 5))) + 4 * np.eye(5), rng.normal(size=9)
    kernel = pc.MatrixBinaryKernel(pc.solve_cholesky, secondary_shape=(5,))
    kernel.configure(factor, b)
    kernel.secondary_source_matrix_origin = (4,)
    kernel.run()
    assert_allclose(factor @ factor.T @ kernel.out, b[4:])


def test_a_blocked_cholesky_in_one_matrix(isa):
    size, side = 48, 16
    root = rng.normal(size=(2, size, size))
    a = root @ root.swapaxes(1, 2) + np.eye(size)
    work, shapes = a.copy(), {"primary_shape": (side, side), "secondary_shape": (side, side)}
    below, update = (pc.MatrixBinaryKernel(op, **shapes) for op in (pc.solve_triangular, pc.gemm))
    below.configure(work, work, transpose=True, right=True, out=work)
    update.configure(work, work.swapaxes(1, 2), work, alpha=-1, out=work)
    for k in range(0, size, side):
        diagonal = work[:, k : k + side, k : k + side]
        pc.cholesky(diagonal, out=(diagonal, np.empty(2, np.int32)))
        for i in range(k + side, size, side):
            place(below, (k, k), (i, k), (i, k)).run()
            for j in range(k + side, i + 1, side):
                place(update, (i, k), (k, j), (i, j)).run()
    assert_allclose(
        np.tril(work), [scipy.linalg.cholesky(each, lower=True) for each in a], atol=1e-10
    )


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("primary_source_matrix_origin", (0, 7), "primary_source_matrix_origin .* does not fit a"),
        ("secondary_source_matrix_origin", (-1, 0), "0 or more"),
        ("secondary_source_matrix_origin", (0,), "2 axes"),
        ("result_matrix_origin", (0, 0, 0), "each block axis"),
        ("result_matrix_origin", (2**70, 0), "does not fit out"),
        ("result_matrix_origin", (1, 1), "overlaps"),
        ("batch_start", 4, "3 matrices"),
        ("batch_start", 3, "3 matrices"),
        ("batch_start", -1, "0 or more"),
        ("batch_size", 4, "3 matrices"),
    ],
)
def test_what_does_not_fit_is_refused(attribute, value, message):
    matrix = np.ones((3, 8, 8))
    kernel = pc.MatrixBinaryKernel(pc.gemm, primary_shape=(2, 2), secondary_shape=(2, 2))
    kernel.configure(matrix, matrix, out=matrix)
    assert kernel.window().shape == (3, 2, 2)
    kernel.result_matrix_origin = (4, 4)
    with pytest.raises(ValueError, match=message):
        kernel.run(setattr(kernel, attribute, value))
    assert_array_equal(matrix, 1)


SQUARE = np.ones((4, 4))


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda k: pc.MatrixBinaryKernel(pc.add), TypeError, "op must be one of gemm"),
        (lambda k: k.configure(SQUARE[:1], SQUARE), ValueError, "does not fit a"),
        (lambda k: k.configure(SQUARE, SQUARE[:3]), ValueError, "b must have 4 rows"),
        (lambda k: k.configure(SQUARE[None, None], SQUARE), ValueError, "one batch axis"),
        (lambda k: k.configure(SQUARE.tolist(), SQUARE), TypeError, "never copies"),
        (lambda k: k.configure(SQUARE, SQUARE, out=np.ones((4, 4), "f4")), TypeError, "out must"),
        (lambda k: k.configure(SQUARE, np.ones((8, 8))[::2, ::2]), ValueError, "b has strides"),
        (lambda k: k.bind(np.ones((5, 4))), ValueError, "keep its shape"),
        (lambda k: k.bind(alpha=2), TypeError, "alpha"),
    ],
)
def test_a_refusal_changes_nothing(attempt, error, message):
    kernel = pc.MatrixBinaryKernel(pc.gemm, primary_shape=(2, 4))
    kernel.configure(SQUARE, SQUARE)
    with pytest.raises(error, match=message):
        attempt(kernel)
    kernel.run()
    assert_array_equal(kernel.out, np.full((2, 4), 4))


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_layers_and_gradients(name, batched):
    check_layer(name, batched=batched)


def test_several_outputs_are_bound_as_a_tuple():
    ones = np.ones((3, 3), np.float32)
    kernel = pc.MatrixBinaryKernel(pc.fully_connected_gradient)
    kernel.configure(ones, ones, ones)
    out = tuple(np.zeros_like(each) for each in kernel.out)
    with pytest.raises(TypeError, match="tuple of 3"):
        kernel.bind(out=out[0])
    kernel.bind(out=out)
    kernel.run()
    assert kernel.out is out
    assert all((each == 3).all() for each in out)
