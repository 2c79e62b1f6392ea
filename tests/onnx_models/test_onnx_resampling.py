import numpy as np
import pytest

from pycompute.onnx import load
from support.models import assert_as_reference, model, node, primitives

FEED = {"x": np.random.default_rng(0).standard_normal((2, 3, 6, 7), np.float32)}


def test_an_index_to_unpool_is_checked():
    feed = {"x": np.ones((1, 1, 2), np.float32), "i": np.array([[[0, 4]]])}
    proto = model([node("y = MaxUnpool x i", kernel_shape=[2], strides=[2])], feed)
    with pytest.raises(IndexError, match="out of range"):
        load(proto).run(None, feed)


def resizing(sizes, **attributes):
    return model([node("y = Resize x _ _ s", axes=(2, 3), **attributes)], FEED, s=sizes)


@pytest.mark.parametrize(
    ("sizes", "mode", "transformation", "options", "by_kernel"),
    [
        ((12, 21), "nearest", "asymmetric", {"nearest_mode": "floor"}, True),
        ((9, 5), "nearest", "asymmetric", {"nearest_mode": "floor"}, False),
        ((13, 4), "linear", "half_pixel", {}, True),
        ((13, 4), "linear", "half_pixel", {"antialias": 1}, False),
        ((13, 4), "linear", "half_pixel", {"antialias": 1, "exclude_outside": 1}, True),
        ((13, 1), "linear", "pytorch_half_pixel", {}, False),
        ((11, 15), "linear", "align_corners", {}, False),
        ((11, 5), "cubic", "half_pixel", {"cubic_coeff_a": -0.5, "exclude_outside": 1}, True),
        ((11, 5), "cubic", "half_pixel", {}, False),
    ],
)
def test_resizing_takes_our_kernel_where_that_gives_the_same(
    sizes, mode, transformation, options, by_kernel
):
    proto = resizing(sizes, mode=mode, coordinate_transformation_mode=transformation, **options)
    assert_as_reference(proto, FEED)
    assert any("take" in each for each in primitives(proto, FEED)) != by_kernel


@pytest.mark.parametrize("sizes", [(-1, 3), (3, 1 << 40), (3, 3, 3)])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match=r"sizes|at most"):
        load(resizing(sizes)).run(None, FEED)


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_a_grid_may_hold_any_value(padding_mode):
    feed = FEED | {"grid": np.float32([[[[np.nan, 0], [1e30, -np.inf]]]] * 2)}
    result = load(model([node("y = GridSample x grid", padding_mode=padding_mode)], feed))(**feed)
    assert np.isnan(result[..., 0]).all()
    if padding_mode != "reflection":
        corner = FEED["x"][:, :, 0, -1] * (padding_mode == "border")
        np.testing.assert_array_equal(result[:, :, 0, 1], corner)
