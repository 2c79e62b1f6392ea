import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from cases import nn_pooling as reference

X = np.ones((1, 4, 5, 3), np.float32)


def test_padding_never_wins_a_maximum():
    assert (pc.pool(-5 * X, "max", size=3, padding=1) == -5).all()


def test_a_nan_wins_a_maximum_wherever_it_stands(isa):
    x = np.where(np.eye(4 * 37), np.nan, 1).astype(np.float32).reshape(-1, 2, 2, 37)
    np.testing.assert_array_equal(pc.pool(x, "max"), x.max((1, 2), keepdims=True))


@pytest.mark.parametrize("kind", ["average", "rms"])
def test_long_means_do_not_drift(kind, isa):
    x = np.full((1, 300, 300, 9), 0.1, np.float32)
    np.testing.assert_allclose(pc.pool(x, kind), x[:, :1, :1], rtol=2e-7)


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_rows_of_every_width(size, stride, isa):
    rng, options = np.random.default_rng(0), {"stride": stride, "padding": size // 2}
    weights = rng.standard_normal((size, size, 11), np.float32)
    for width in range(1, 32, 3):
        x = rng.standard_normal((1, 3, width, 11), np.float32)
        expected = reference.depthwise_conv2d(x, weights, **options)
        np.testing.assert_allclose(pc.depthwise_conv2d(x, weights, **options), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "c8", "c16"])
def test_permute_takes_any_dtype(dtype, isa):
    x = Draw(1, 1).array(np.uint8, (2, 70, 1, 37)).astype(dtype)
    for axes in (0, 3, 2, 1), (3, 1, 0, 2), (2, 0, 1, 3):
        np.testing.assert_array_equal(pc.permute(x, axes), x.transpose(axes), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("planes", [2, 3, 4, 5, 17])
def test_permute_between_planes_and_pixels(dtype, planes, isa):
    x = np.arange(planes * 1031).reshape(planes, -1).astype(dtype)
    pixels = pc.permute(x, (1, 0))
    assert np.array_equal(pixels, x.T)
    assert np.array_equal(pc.permute(pixels, (1, 0)), x)


def test_empty_arrays():
    assert pc.pool(X[:0], "max").shape == (0, 1, 1, 3)
    assert pc.roi_pool(X, np.zeros((0, 5), np.float32), 2).shape == (0, 2, 2, 3)
    assert pc.reshape(X[:0], (3, 0)).shape == (3, 0)
    assert pc.reshape(np.float32([7]), ()) == 7
    np.testing.assert_array_equal(pc.concatenate([X[:0], X], axis=0), X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.pool(X, "max", size=2, padding=2), "less than the size"),
        (lambda: pc.pool(X, "max", size=9), "does not fit"),
        (lambda: pc.depthwise_conv2d(X, X[0, :3, :3, :2]), r"\(3, 3, 2\).*channels last"),
        (lambda: pc.roi_pool(X, [[0, 0, 1, 1]], 2), "batch, x1"),
        (lambda: pc.reshape(X, (7, -1)), "must hold the elements"),
        (lambda: pc.permute(X, (0, 1, 1, 2)), "each axis"),
        (lambda: pc.concatenate([X, X[:, 1:]]), r"arrays\[1\]"),
        (lambda: pc.col2im(X, X.shape, 2), "columns must have shape"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_concatenate_long_and_short_runs():
    parts = [Draw(1, channels).array(np.int16, (3, 9, 31, channels)) for channels in (70, 1, 600)]
    np.testing.assert_array_equal(pc.concatenate(parts), np.concatenate(parts, -1))
