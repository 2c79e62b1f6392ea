"""Images whose channels move ahead are stored plane by plane, by the loop that computes them."""

import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from support.arrays import assert_identical

MEAN, STD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
PHOTO = Draw(300, 450).array("uint8", (300, 450, 3))


def normalised(photo):
    crop = pc.resize(photo, (256, 384))[16:240, 80:304]
    return ((crop / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)


def copied(photo):
    return normalised(photo).copy()


def stored(photo, batch):
    batch[1] = normalised(photo)


def letterbox(bgr):
    framed = pc.pad(pc.resize(bgr, (200, 300), antialias=False), (50, 0, 50, 0), border_value=114)
    return (framed[..., ::-1].transpose(2, 0, 1)[None] / np.float32(255)).copy()


def is_one_loop(text):
    return text.count("One loop") == 1 and "NumPy did" not in text


@pytest.mark.parametrize("function", [copied, letterbox])
def test_a_copy_is_made_in_the_same_loop(function):
    fused = pc.pipeline(function)
    assert_identical(fused(PHOTO), function(PHOTO))
    assert fused(PHOTO).flags.c_contiguous
    assert is_one_loop(fused.explain(PHOTO))


def test_a_part_of_a_batch_is_stored_in_the_same_loop():
    batch = np.zeros((3, 3, 224, 224), np.float32)
    assert is_one_loop(pc.pipeline(stored).explain(PHOTO, batch))
    assert is_one_loop(pc.pipeline(normalised).explain(PHOTO, out=batch[2]))
    pc.pipeline(stored)(PHOTO, batch)
    assert pc.pipeline(normalised)(PHOTO, out=batch[2]).base is batch
    assert_identical(batch, np.stack([batch[0], *[copied(PHOTO)] * 2]))
    assert not batch[0].any()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_any_width_channels_and_target(isa, dtype):
    def planes(x):
        return np.moveaxis(x + x, -1, -3)

    for shape in [(130, 131, 2), (2, 1400, 3, 3), (40, 257, 4), (70, 70, 5), (17000, 1, 1)]:
        x = Draw(*shape[:2]).array(dtype, shape, special=False)
        expected = planes(x)
        spaced = np.zeros((*expected.shape, 2), dtype)
        for out in (np.zeros(expected.shape, dtype), spaced[..., 0]):
            assert_identical(pc.pipeline(planes)(x, out=out), expected)
        assert not spaced[..., 1].any()


def test_a_copy_is_an_array_of_its_own():
    def uses(x):
        pixels = x + 1
        planes = pixels.transpose(2, 0, 1).copy()
        pixels += 1
        planes[0] += 2
        return planes * 2, planes.reshape(3, -1)[:, :5], planes[1, 2, 3], pixels

    for fused, plain in zip(pc.pipeline(uses)(PHOTO), uses(PHOTO), strict=True):
        np.testing.assert_array_equal(fused, plain, strict=True)
    out = np.empty((3, 224, 224), np.float32)
    assert_identical(pc.pipeline(copied)(PHOTO, out=out), copied(PHOTO))
