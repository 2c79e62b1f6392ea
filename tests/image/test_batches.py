"""A batch gives what its images give one by one."""

import numpy as np
import pytest

import pycompute as pc
from support.batches import CALLS, batch_of, one_by_one, same_results


@pytest.mark.parametrize("name", CALLS)
def test_each_image_is_done_as_if_alone(name):
    pc.set_num_threads(3)
    call, channels = CALLS[name]
    for count in (1, 5):
        batch = batch_of(count, channels)[::-1, 1:]
        same_results(call(batch), one_by_one(call, batch))


@pytest.mark.parametrize("name", CALLS)
def test_an_empty_batch(name):
    call, channels = CALLS[name]
    results = call(batch_of(0, channels))
    assert all(len(each) == 0 for each in (results if isinstance(results, tuple) else [results]))


def test_a_pipeline_fuses_in_strips_of_images():
    def steps(x):
        return pc.resize(pc.dilate(pc.gaussian_blur(x) // 2), (9, 9))

    batch = batch_of(200, 3)
    kernel = pc.pipeline(steps).configure(batch)
    assert "0 KiB of temporaries" in repr(kernel)
    for window in kernel.window()[:77], kernel.window()[77:, :4], kernel.window()[77:, 4:]:
        kernel.run(window)
    same_results(kernel.out, one_by_one(steps, batch))


def test_work_on_a_constant_batch_is_folded():
    batch = batch_of(3, 3)
    added = pc.pipeline(lambda x, y: pc.add(x, pc.box_blur(y)))(batch, pc.constant(batch))
    same_results(added, pc.add(batch, *one_by_one(pc.box_blur, batch)))


@pytest.mark.parametrize("target", ["nv12", "i420", "yuv444"])
def test_a_batch_may_be_written_to_planes(target):
    batch = np.random.default_rng(0).integers(0, 256, (4, 5, 8, 3), np.uint8)
    chroma = {"nv12": [(3, 4, 2)], "i420": [(3, 4)] * 2, "yuv444": [(5, 8)] * 2}[target]
    out, expected = ([np.zeros((4, *e), np.uint8) for e in [(5, 8), *chroma]] for _ in range(2))
    for image, *planes in zip(batch, *expected, strict=True):
        pc.color_convert(image, "rgb", target, out=tuple(planes))
    pc.color_convert(batch, "rgb", target, out=tuple(out))
    same_results(tuple(out), tuple(expected))
    with pytest.raises(ValueError, match="out"):
        pc.color_convert(batch, "rgb", target, out=tuple(each[0] for each in out))


def test_five_axes_are_refused():
    with pytest.raises(ValueError, match="must have shape"):
        pc.box_blur(np.zeros((2, 2, 4, 4, 3), np.uint8))


def test_sizes_may_be_arrays():
    image, size = batch_of(1, 3)[0], np.array([5, 7])
    expected = pc.box_blur(pc.resize(image, (5, 7)), size=(5, 7))
    kernel = pc.resize.configure(image, size)
    kernel.run()
    same_results(pc.box_blur(kernel.out, size=size), expected)
    same_results(
        pc.pipeline(lambda x, n: pc.box_blur(pc.resize(x, n), size=n))(image, size), expected
    )
