import numpy as np
import pytest
import torch
from torch.nn import functional

import pycompute as pc

X = np.random.default_rng(0).standard_normal((2, 14, 31, 43), np.float32)
IMAGES = torch.from_numpy(X).permute(0, 3, 1, 2)


def check(ours, theirs):
    np.testing.assert_allclose(ours, theirs.permute(0, 2, 3, 1).numpy(), atol=1e-5, strict=True)


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize("window", [(3, 2, 1), (2, 2, 1), (5, 3, 2), (2, 3, 0)])
def test_pool(window, ceil_mode):
    options = dict(zip(["size", "stride", "padding"], window, strict=True), ceil_mode=ceil_mode)
    check(pc.pool(X, "max", **options), functional.max_pool2d(IMAGES, *window, ceil_mode=ceil_mode))
    for exclude in False, True:
        expected = functional.avg_pool2d(IMAGES, *window, ceil_mode, not exclude)
        check(pc.pool(X, "average", **options, exclude_padding=exclude), expected)


@pytest.mark.parametrize("options", [{"padding": 1}, {"stride": 2}, {"dilation": 2, "padding": 3}])
def test_depthwise_conv2d(options):
    weights = X[0, :3, :3]
    filters = torch.from_numpy(weights).permute(2, 0, 1)[:, None]
    expected = functional.conv2d(IMAGES, filters, groups=43, **options)
    check(pc.depthwise_conv2d(X, weights, **options), expected)


def test_im2col_and_col2im():
    options = {"stride": 2, "padding": 1}
    columns, unfolded = pc.im2col(X, 3, **options), functional.unfold(IMAGES, 3, **options)
    check(columns, unfolded.reshape(2, 43, 9, 7, 16).transpose(1, 2).flatten(1, 2))
    folded = functional.fold(unfolded, (14, 31), 3, **options)
    check(pc.col2im(columns, X.shape, 3, **options), folded)
