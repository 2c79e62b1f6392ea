"""`MatrixBinaryKernel` on device arrays."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl.array import Array

import pycompute as pc
from support.arrays import upside_down
from support.device import queue, sample, to_device, to_host
from support.matrix_layers import LAYERS, check_layer

rng = np.random.default_rng(0)


def place(kernel, primary, secondary, result):
    kernel.primary_source_matrix_origin = primary
    kernel.secondary_source_matrix_origin = secondary
    kernel.result_matrix_origin = result
    return kernel


def small_product():
    return pc.MatrixBinaryKernel(pc.gemm, primary_shape=(3, 4), secondary_shape=(4, 5))


@pytest.mark.parametrize("layout", [np.copy, upside_down])
def test_only_the_block_and_the_batch_range_are_written(layout):
    a, b, c, expected = (rng.normal(size=(6, 9, 11)) for _ in range(4))
    kernel, out = small_product(), to_device(layout(expected))
    kernel.configure(*(to_device(layout(each)) for each in (a, b, c)), beta=3, out=out)
    for start, size, (y, x) in [(1, 2, (0, 6)), (4, None, (6, 1)), (6, 0, (0, 0)), (2, 0, (1, 1))]:
        batch = slice(start, None if size is None else start + size)
        place(kernel, (2, 3), (5, 1), (y, x))
        kernel.batch_start, kernel.batch_size = start, size
        block = np.s_[batch, y : y + 3, x : x + 5]
        expected[block] = a[batch, 2:5, 3:7] @ b[batch, 5:, 1:6] + 3 * c[block]
        assert kernel.window() == pc.Window((0, len(a[batch])), (0, 3), (0, 5))
        for window in kernel.window().split(2):
            assert isinstance(kernel.run(window), cl.Event)
        assert_allclose(to_host(out), expected, atol=1e-12)
    assert kernel.out is out


@pytest.mark.parametrize("has_queue", [True, False])
def test_a_missing_out_is_zeroed_on_the_device_and_gets_the_event(has_queue):
    a, b = rng.normal(size=(3, 3, 4)), rng.normal(size=(6, 7))
    kernel = small_product()
    kernel.configure(*(to_device(x).with_queue(queue() if has_queue else None) for x in (a, b)))
    kernel.batch_start = 1
    other = cl.CommandQueue(queue().context)
    event = kernel.run(queue=other)
    other.flush()
    assert isinstance(kernel.out, Array)
    assert event.command_queue == other
    assert event in kernel.out.events
    assert_allclose(to_host(kernel.out), [np.zeros((3, 5)), *a[1:] @ b[:4, :5]])


def test_constants_are_cut_and_never_written():
    a, b = rng.normal(size=(3, 4)), rng.normal(size=(6, 7))
    constants = [pc.constant(to_device(each)) for each in (a, b)]
    kernel = small_product()
    kernel.configure(*constants)
    place(kernel, (0, 0), (2, 1), (0, 0)).run()
    assert_allclose(to_host(kernel.out), a @ b[2:, 1:6])
    with pytest.raises(TypeError, match="constant"):
        kernel.configure(*constants, out=pc.constant(to_device(b)))


def test_pivots_follow_the_batch_range_and_bind_swaps_matrices():
    a, b = rng.normal(size=(4, 20, 20)), rng.normal(size=(4, 23, 6))
    factors, pivots, _ = pc.lu(to_device(a))
    kernel = pc.MatrixBinaryKernel(pc.solve_lu, secondary_shape=(20, 2))
    kernel.configure(to_device(np.zeros_like(a)), to_device(b), pivots)
    kernel.bind(factors)
    kernel.secondary_source_matrix_origin, kernel.batch_start = (3, 4), 1
    kernel.run()
    assert_allclose(a[1:] @ to_host(kernel.out)[1:], b[1:, 3:, 4:], atol=1e-9)


def test_a_blocked_cholesky_in_one_matrix():
    size, side = 48, 16
    root = rng.normal(size=(2, size, size))
    a = root @ root.swapaxes(1, 2) + np.eye(size)
    work, status = to_device(a), to_device(np.ones(2, np.int32))
    shapes = {"primary_shape": (side, side), "secondary_shape": (side, side)}
    below, update = (pc.MatrixBinaryKernel(op, **shapes) for op in (pc.solve_triangular, pc.gemm))
    below.configure(work, work, transpose=True, right=True, out=work)
    update.configure(work, work.transpose((0, 2, 1)), work, alpha=-1, out=work)
    for k in range(0, size, side):
        diagonal = work[:, k : k + side, k : k + side]
        pc.cholesky(diagonal, out=(diagonal, status))
        for i in range(k + side, size, side):
            place(below, (k, k), (i, k), (i, k)).run()
            for j in range(k + side, i + 1, side):
                place(update, (i, k), (k, j), (i, j)).run()
    assert_allclose(np.tril(to_host(work)), np.linalg.cholesky(a), atol=1e-10)


@pytest.mark.parametrize(("origin", "message"), [((2, 3), "overlaps"), ((6, 0), "does not fit")])
def test_a_refused_run_writes_nothing(origin, message):
    matrix, kernel = to_device(np.ones((3, 8, 8))), small_product()
    kernel.configure(matrix, matrix, out=matrix)
    kernel.result_matrix_origin = origin
    with pytest.raises(ValueError, match=message):
        kernel.run()
    assert_array_equal(to_host(matrix), 1)


def test_host_and_device_arrays_do_not_mix():
    a = np.ones((8, 8))
    with pytest.raises(TypeError, match="device"):
        small_product().configure(a, to_device(a))
    kernel = small_product()
    kernel.configure(a, a)
    with pytest.raises(TypeError, match="queue"):
        kernel.run(queue=queue())


@pytest.mark.parametrize("name", sample(sorted(LAYERS)))
def test_layers_and_gradients(name):
    check_layer(name, batched=True, there=to_device, back=to_host)
