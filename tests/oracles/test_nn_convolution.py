import numpy as np
import pytest
import torch

import pycompute as pc
from benchmarks.torch_resnet import ResNet18
from examples.photos import read_photo
from examples.resnet18 import classify, load_weights, prepare
from support.process import run_example


@pytest.mark.parametrize(
    ("shape", "filters", "options"),
    [
        ((2, 29, 31, 70), (50, 3, 3, 70), {"padding": 1}),
        ((1, 7, 7, 130), (67, 3, 3, 130), {"padding": 1}),
        ((1, 61, 47, 3), (64, 7, 7, 3), {"padding": 3, "stride": 2}),
        ((3, 20, 20, 300), (40, 1, 1, 300), {}),
        ((2, 19, 23, 48), (72, 3, 5, 12), {"groups": 4, "dilation": (2, 1), "padding": (1, 4)}),
    ],
)
def test_conv2d_matches_torch(isa, shape, filters, options):
    rng = np.random.default_rng(0)
    x, weights, bias = (
        rng.standard_normal(each, np.float32) for each in (shape, filters, filters[0])
    )
    images, kernels = (torch.from_numpy(each).permute(0, 3, 1, 2) for each in (x, weights))
    expected = (
        torch.conv2d(images, kernels, torch.from_numpy(bias), **options).permute(0, 2, 3, 1).numpy()
    )
    result = pc.conv2d(x, weights, bias, **options)
    np.testing.assert_allclose(result, expected, atol=3e-5 * abs(expected).max())


@pytest.mark.parametrize("on_device", [False, True])
def test_resnet18_has_torchs_logits(on_device):
    weights, images = load_weights(), prepare(read_photo())
    expected = ResNet18(weights)(torch.from_numpy(images).permute(0, 3, 1, 2))
    np.testing.assert_allclose(classify(weights, images, on_device)[0], expected, atol=1e-3)


def test_the_example_sees_coffee():
    done = run_example("resnet18.py")
    assert "espresso" in done.stdout.splitlines()[0], done.stderr
    assert run_example("resnet18.py", "--model", __file__).stderr.startswith("cannot load")
