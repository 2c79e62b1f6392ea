import numpy as np
import pytest

from pycompute.onnx import load
from support.models import assert_as_reference, model, node, primitives
from support.one_operator import run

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


@pytest.mark.parametrize(
    ("above", "below"), [(17, 10), (11, 10), (6, 5), (1, 3), (3, 10), (32, 13)]
)
def test_the_rounding_of_a_scale_moves_no_pixel(above, below):
    x, scales = np.arange(390, dtype=np.float32)[None, None], np.float32([1, 1, above / below])
    index = np.arange(390 * above // below)
    for transformation, rounding, expected in [
        ("asymmetric", "floor", index * below // above),
        ("half_pixel", "round_prefer_ceil", (2 * index + 1) * below // (2 * above)),
    ]:
        options = {"coordinate_transformation_mode": transformation, "nearest_mode": rounding}
        assert run("Resize", x, None, scales, **options)[0].ravel().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("mode", "row", "doubled"),
    [
        ("nearest", [0, 6], [0, 0, 3, 3, 6, 6, 9, 9]),
        ("linear", [0, 5], [0, 1.5, 3, 4.5, 6, 7.5, 9, 9]),
    ],
)
def test_resizing_before_opset_11(mode, row, doubled):
    x, twice = np.float32([[[[0, 3, 6, 9]]]]), [1.0, 1.0, 1.0, 2.0]
    (got,) = run("Resize", x, np.float32([1, 1, 2, 0.6]), mode=mode, opset=10)
    np.testing.assert_allclose(got, [[[row, row]]], atol=1e-6)
    for (got,) in (
        run("Resize", x, np.float32(twice), mode=mode, opset=10),
        run("Upsample", x, np.float32(twice), mode=mode, opset=9),
        run("Upsample", x, scales=twice, mode=mode, opset=7),
    ):
        assert got.tolist() == [[[doubled]]]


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
