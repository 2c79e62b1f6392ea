"""The bilateral filter beyond the contract: OpenCV, the hardest inputs, and every pixel type."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Draw
from cases import bilateral as reference

USUAL = {"size": 7, "sigma_color": 30, "sigma_space": 3}


@pytest.fixture(scope="module")
def photo():
    return cv2.imread(str(Path(__file__).parents[2] / "examples" / "coffee.jpg"))[150:174, :531]


@pytest.mark.parametrize(("dtype", "tolerance"), [("uint8", 1), ("float32", 0.01)])
@pytest.mark.parametrize(
    "numbers", [(7, 30, 3), (9, 75, 75), (1, 20, 1), (6, 500, 0.8), (17, 9, 5)], ids=str
)
def test_agrees_with_opencv(photo, numbers, dtype, tolerance):
    for image in photo.astype(dtype), photo[..., 1].astype(dtype), photo[:2, :3].astype(dtype):
        ours = pc.bilateral_filter(image, **dict(zip(USUAL, numbers, strict=True)))
        assert_allclose(ours.astype(float), cv2.bilateralFilter(image, *numbers), atol=tolerance)


@pytest.mark.parametrize("sigma", [1e-300, 0.3, 2, 17, 56, 64, 100, 1e3, 1e300])
def test_lone_pixels_are_within_one_in_the_widest_fixed_point_window(sigma):
    """All their neighbours' weights err the same way."""
    image = np.zeros((1, 64, 16), np.uint8)
    image[..., 8] = np.arange(255, 0, -4)
    image = np.pad(image.reshape(1, -1), [(8, 8), (0, 0)])
    options = {"size": 15, "sigma_color": sigma, "sigma_space": 1e6}
    exact = reference.bilateral_filter(image, **options)
    assert_allclose(pc.bilateral_filter(image, **options), exact.round(), atol=1)


@pytest.mark.parametrize("channels", [1, 3, 6])
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [("uint16", 0.501), ("int16", 0.501), ("float16", 0.13), ("float32", 1e-4), ("float64", 1e-12)],
)
def test_every_type_across_tiles(isa, dtype, tolerance, channels):
    image = Draw(1, 1).rng.uniform(0, 255, (3, 300, channels)).astype(dtype)
    options = {"size": 3, "sigma_color": 50 * channels, "sigma_space": 2}
    result = pc.bilateral_filter(image, **options)
    assert result.dtype == dtype
    assert_allclose(result, reference.bilateral_filter(image, **options), rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float16", "float32", "float64"])
def test_flat_areas_and_steep_edges_stay(dtype):
    image = np.full((9, 40, 3), (np.finfo if "f" in dtype else np.iinfo)(dtype).max, dtype)
    image[:, 20:] = 1
    assert_array_equal(pc.bilateral_filter(image, **USUAL), image)


def test_pixels_that_are_not_finite_do_not_spread(isa):
    image = np.ones((7, 20), np.float32)
    image[3, [2, 9, 10, 17]] = np.nan, np.inf, np.inf, -np.inf
    assert_array_equal(pc.bilateral_filter(image, **USUAL), image)


def test_works_on_strips():
    def steps(image):
        return pc.bitwise_not(pc.bilateral_filter(pc.bitwise_not(image), **USUAL))

    image = Draw(400, 130).array("uint8", (400, 130, 3)) >> 2
    assert_array_equal(pc.pipeline(steps)(image), steps(image))


def test_a_batch(photo):
    batch = photo[:, :96].reshape(3, 24, 32, 3)
    expected = [pc.bilateral_filter(image, **USUAL) for image in batch]
    assert_array_equal(pc.bilateral_filter(batch, **USUAL), expected)


@pytest.mark.parametrize(
    ("name", "value"), [("size", 0), ("size", 256), ("sigma_color", 0), ("sigma_space", np.nan)]
)
def test_bad_options_are_refused(photo, name, value):
    with pytest.raises(ValueError, match=name):
        pc.bilateral_filter(photo, **USUAL | {name: value})
