"""Masks, float16, and a float for each channel."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycompute as pc

RNG = np.random.default_rng(0)
MASK, OTHER = RNG.random((2, 9, 11, 1)) < 0.5
RGB = RNG.integers(0, 256, (9, 11, 3), np.uint8)
HALVES = RNG.normal(0, 30, (2, 9, 11)).astype(np.float16)


def same(ours, expected):
    assert_array_equal(ours, expected, strict=True)


def test_logic_on_masks():
    same(pc.bitwise_and(MASK, OTHER), MASK & OTHER)
    same(pc.bitwise_or(False, OTHER), OTHER)
    same(pc.bitwise_xor(MASK, True), ~MASK)
    same(pc.bitwise_not(MASK), ~MASK)


def test_a_mask_counts_as_0_or_1():
    same(pc.convert(MASK, "uint8"), MASK.astype("u1"))
    same(pc.convert(MASK, "float32", scale=255), MASK * np.float32(255))
    same(pc.convert(RGB, bool, offset=-7), RGB != 7)
    same(pc.multiply(RGB, MASK), RGB * MASK)
    same(pc.add(MASK, OTHER), MASK.astype("u1") + OTHER)
    same(pc.blend(RGB, 9, MASK), np.where(MASK, RGB, 9))


def test_halves_are_rounded_as_numpy_does():
    a, b = HALVES
    same(pc.add(a, b), a + b)
    same(pc.subtract(a, b=b, dtype="float16"), a - b)
    same(pc.multiply(a, b, out=np.empty_like(a)), a * b)
    same(pc.absdiff(a, b), abs(a - b))
    same(pc.floor(a), np.floor(a))
    same(pc.threshold(a, 2), (a > 2) * np.uint8(255))
    same(pc.convert(a, "uint8"), np.rint(a).clip(0).astype("u1"))
    same(pc.convert(RGB, "float16", scale=1 / 255), (RGB * (1 / 255)).astype("f2"))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("kind", [list, np.array, np.float32])
def test_a_float_for_each_channel(dtype, kind):
    image, numbers = RGB.astype(dtype), [0.5, 1, 1.5]

    def rounded(exact):
        whole = image.dtype.kind == "u"
        return (np.rint(exact).clip(0, np.iinfo(dtype).max) if whole else exact).astype(dtype)

    same(pc.multiply(image, kind(numbers)), rounded(image * np.array(numbers)))
    same(pc.add(kind(numbers), image), rounded(image + np.array(numbers)))
    same(pc.subtract(image, kind(numbers)), rounded(image - np.array(numbers)))
    same(pc.subtract(kind(numbers), image), rounded(np.array(numbers) - image))
