"""Work is cut for the threads that a run has, and the bytes stay the same."""

import contextlib
import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pycompute as pc
from pycompute import _pycompute
from support.effort import EMULATED

COUNTS = (64,) if EMULATED else (3, 7, 16, 64)
rng = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def gray(*shape):
    return rng.integers(0, 256, shape, np.uint8)


@pc.pipeline
def edges(image):
    smooth = pc.gaussian_blur(image)
    return pc.threshold(pc.magnitude(*pc.sobel(smooth)), 80), smooth


@pc.pipeline
def halved(image):
    smooth = pc.gaussian_blur(image, size=9)
    return pc.dilate(pc.resize(smooth, (image.shape[0] // 2, image.shape[1]))), smooth


@pc.pipeline
def rectified(a, b):
    return np.maximum(pc.gemm(a, b), 0)


@pc.pipeline
def diffused(plate):
    u = plate.copy()
    for _ in range(2):
        u[2:-2] = u[:-4] + u[4:] - u[1:-3]
    return u


def strided_convolution(x, weights):
    return pc.conv2d(x, pc.constant(weights), stride=2, padding=1)


def transposed_convolution(x, weights):
    return pc.deconv2d(x, weights, stride=2, padding=1)


WORKS = {
    "strips": lambda: (edges, gray(1501, 2000)),
    "strips of two heights": lambda: (halved, gray(1003, 1500)),
    "shared panels": lambda: (rectified, floats(401, 300), floats(300, 250)),
    "few rows": lambda: (pc.gemm, floats(9, 1200), floats(1200, 1100)),
    "convolution": lambda: (pc.conv2d, floats(1, 14, 14, 64), floats(160, 3, 3, 64)),
    "strided convolution": lambda: (
        strided_convolution,
        floats(2, 29, 27, 24),
        floats(72, 3, 3, 24),
    ),
    "transposed convolution": lambda: (
        transposed_convolution,
        floats(1, 17, 17, 16),
        floats(40, 4, 4, 16),
    ),
    "strips that lag": lambda: (diffused, floats(1201, 1000 if EMULATED else 4100)),
    "a cut along two axes": lambda: (pc.clahe, gray(700, 1000)),
    "few of many levels": lambda: (pc.histogram, gray(600, 1000) * np.uint16(200)),
}


@contextlib.contextmanager
def as_if_each_thread_had_a_cpu():
    """Halos limit the cuts on a machine with few CPUs, except while tasks are timed."""
    time_tasks = ctypes.CDLL(_pycompute.__file__).pycompute_time_tasks
    time_tasks(ctypes.byref(ctypes.c_int64()), ctypes.c_int64(0))
    try:
        yield
    finally:
        time_tasks(None, ctypes.c_int64(0))


def as_bytes(results):
    return [each.tobytes() for each in (results if isinstance(results, tuple) else [results])]


@pytest.mark.parametrize("name", WORKS)
def test_the_thread_count_changes_no_byte(name):
    function, *arguments = WORKS[name]()
    pc.set_num_threads(1)
    expected = function(*arguments)
    for threads in COUNTS:
        pc.set_num_threads(threads)
        assert as_bytes(function(*arguments)) == as_bytes(expected), threads
        if name.startswith("strips"):
            with as_if_each_thread_had_a_cpu():
                assert as_bytes(function(*arguments)) == as_bytes(expected), threads


@pytest.mark.skipif(EMULATED, reason="takes a second or more there, and other cases share panels")
def test_a_wide_factor_is_shared_in_turns():
    a, b = (rng.integers(-4, 5, shape).astype(float) for shape in [(130, 8100), (8100, 270)])
    pc.set_num_threads(64)
    np.testing.assert_array_equal(pc.gemm(a, b), a @ b)


def test_a_window_of_strips_at_a_high_thread_count():
    image = gray(1501, 2000)
    pc.set_num_threads(1)
    whole = edges(image)
    pc.set_num_threads(64)
    kernel = edges.configure(image)
    for rows in slice(0, 1), slice(333, 1207), slice(1500, 1501):
        for out in kernel.out:
            out[:] = 7
        kernel.run(kernel.window()[rows])
        for out, full in zip(kernel.out, whole, strict=True):
            expected = np.full_like(full, 7)
            expected[rows] = full[rows]
            assert np.array_equal(out, expected)


@pytest.mark.parametrize("border", ["constant", "replicate", "reflect", "reflect101"])
def test_a_wide_border_between_strips(border):
    def framed(image):
        return pc.bitwise_not(pc.pad(pc.gaussian_blur(image), (150, 3, 420, 70), border=border))

    image = gray(400, 500)
    for threads in (1, *COUNTS):
        pc.set_num_threads(threads)
        assert np.array_equal(pc.pipeline(framed)(image), framed(image))


@pytest.mark.parametrize("callers", [2, 12])  # the pool serves eight at a time
def test_callers_share_64_threads(callers):
    pc.set_num_threads(64)

    def work(value):
        a = np.full((100 + 150 * (value % 3), 2048), value, np.float32)
        return all((pc.add(a, n) == value + n).all() for n in range(2 if EMULATED else 10))

    with ThreadPoolExecutor(callers) as threads:
        assert all(threads.map(work, range(callers)))
