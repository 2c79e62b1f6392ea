"""The launchers' branches that no case takes: empty results, odd windows and devices' limits."""

import numpy as np
import pytest

import pycompute as pc
from cases import Call
from pycompute._backends.opencl.families.dense import gemm as dense_gemm
from pycompute._backends.opencl.families.features import canny as features_canny
from pycompute._backends.opencl.families.nn import convolution as nn_convolution
from pycompute._backends.opencl.lowering.ptx import Ptx
from pycompute._backends.opencl.runtime.device import device_of
from pycompute.cl import GPUTarget
from support.arrays import arrays_in, assert_identical
from support.device import moving_matrices, on_device, queue, sample, to_device, to_host


def whole(*shape, dtype=np.float32):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(0, 5, shape).astype(dtype)


@pytest.fixture
def device():
    return device_of(queue().context, queue())


def check(operation, call, *, target=None, windows=lambda window: [window]):
    kernel = call(moving_matrices(operation.configure), to_device)
    if target:
        kernel.set_target(target)
    for window in windows(kernel.window()):
        kernel.run(window)
    for got, wanted in zip(arrays_in(to_host(kernel.out)), arrays_in(call(operation)), strict=True):
        np.testing.assert_allclose(got, wanted, 1e-6, strict=True)


NO_PIXELS, IDENTITY = (
    whole(0, 8, dtype="u1"),
    pc.SparseMatrix(whole(2) + 1, [0, 1], [0, 1, 2], (2, 2)),
)
LOWER = pc.MatrixDescriptor(matrix_type="triangular", fill_mode="lower")
EMPTY = [
    (pc.color_convert, Call(whole(0, 4, 3, dtype="u1"), "rgb", "bgr")),
    (pc.gemm, Call(whole(0, 3), whole(3, 4))),
    (pc.reduce, Call(whole(0, 3), "sum")),
    (pc.solve, Call(whole(0, 3, 3), whole(0, 3, 1))),
    (pc.add, Call(NO_PIXELS, 1)),
    (pc.harris_score, Call(NO_PIXELS)),
    (pc.hog_descriptor, Call(NO_PIXELS)),
    (pc.hog_detect, Call(whole(1, 1, 36), whole(2, 2, 36), 0, max_detections=4)),
    (pc.erode, Call(NO_PIXELS, size=41)),
    (pc.resize, Call(whole(4, 8, dtype="u1"), (0, 3))),
    (pc.integral, Call(NO_PIXELS)),
    (pc.conv2d, Call(whole(0, 4, 4, 2), whole(3, 3, 3, 2))),
    (pc.permute, Call(whole(0, 3), (1, 0))),
    (pc.softmax, Call(whole(0, 3))),
    (pc.spmm, Call(IDENTITY, whole(2, 0))),
    (pc.spsv, Call(pc.SparseMatrix(whole(0), [], [0], (0, 0), LOWER), whole(0))),
]


@pytest.mark.parametrize(("operation", "call"), EMPTY, ids=[each.__name__ for each, _ in EMPTY])
def test_an_empty_result(operation, call):
    kernel, on_cpu = (
        call(moving_matrices(operation.configure), to_device),
        call(operation.configure),
    )
    kernel.run()
    on_cpu.run()
    assert_identical(to_host(kernel.out), on_cpu.out)


def test_an_empty_part_of_a_concatenation():
    check(pc.concatenate, Call([whole(3, 2), whole(3, 0), whole(3, 5)]))


def test_a_window_of_one_column():
    check(pc.activation, Call(whole(9, 2), "relu"), windows=lambda all: [all[:, :1], all[:, 1:]])


def test_a_window_that_misses_some_phases_of_a_stride():
    call = Call(whole(1, 3, 3, 2), whole(3, 2, 2, 2), stride=2)
    check(pc.deconv2d, call, windows=lambda all: [all[:, :1], all[:, 1:]])


def test_an_output_with_gaps():
    a, out = whole(5, 9), to_device(whole(5, 18)[:, ::2])
    assert_identical(to_host(pc.add(to_device(a), 1, out=out)), a + 1)


def test_gradients_of_rows_that_are_not_evenly_spaced():
    gradient, x, out = (whole(3, 6, 8 + n)[:, :5, :8] for n in range(3))
    expected = pc.activation_gradient(gradient, x, "relu")
    out = to_device(out), to_device(expected[1] * 0)
    pc.activation_gradient(to_device(gradient), to_device(x), "relu", out=out)
    assert_identical(to_host(out), tuple(expected))


def test_of_two_large_factors_only_the_unaligned_is_copied(monkeypatch):
    monkeypatch.setattr(dense_gemm, "LEAST_COPIED_SIDE", 32)
    check(pc.gemm, Call(whole(131, 45)[:, 1:], whole(44, 72)), target="generic")


CRAMPED = [
    (pc.gemm, Call(whole(40, 3001), whole(3001, 40))),
    (pc.gaussian_blur, Call(whole(40, 300, dtype="u1"), size=3)),
]


@pytest.mark.parametrize(("operation", "call"), sample(CRAMPED))
def test_a_device_with_little_local_memory(operation, call, device, monkeypatch):
    monkeypatch.setattr(device, "local_bytes", 256)
    check(operation, call, target="nvidia")


def test_attention_in_little_local_memory(device, monkeypatch):
    monkeypatch.setattr(device, "local_bytes", 1000)
    arrays = whole(21, 8), whole(30, 8), whole(30, 9)
    np.testing.assert_allclose(on_device(pc.attention)(*arrays), pc.attention(*arrays), 0, 1e-4)


def test_an_offset_is_applied_exactly_without_float64(device, monkeypatch):
    monkeypatch.setattr(device, "has_float64", False)
    check(pc.convert, Call(whole(50) + 1000, "float32", offset=-1000.1))


@pytest.mark.parametrize("taps", sample([[[1, 200]], np.int16([[1, 200]])]), ids=["list", "array"])
def test_taps_beyond_a_byte_do_without_dp4a(taps, device, monkeypatch):
    monkeypatch.setattr(device, "ptx", Ptx(dp4a=True))
    monkeypatch.setattr(device, "target", GPUTarget.NVIDIA)
    call = Call(whole(9, 40, dtype="u1"), taps, dtype="int16")
    assert_identical(call(on_device(pc.filter2d)), call(pc.filter2d))


def test_sizes_beyond_a_devices_32_bits_are_refused(monkeypatch):
    monkeypatch.setattr(features_canny, "MAX_PIXELS", 20)
    monkeypatch.setattr(nn_convolution, "LONGEST", 20)
    with pytest.raises(ValueError, match="the most on a device"):
        pc.canny(to_device(whole(3, 7, dtype="u1")), 1, 2)
    with pytest.raises(ValueError, match="at most 20 elements"):
        pc.conv2d(to_device(whole(1, 4, 4, 3)), to_device(whole(2, 3, 3, 3)))
