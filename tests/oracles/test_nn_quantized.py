import numpy as np
import pytest
import torch

import pycompute as pc
from cases import Draw


@pytest.mark.parametrize(("groups", "stride"), [(1, 1), (4, 2), (48, 1)])
def test_convolution_matches_torch_on_the_real_numbers(isa, groups, stride):
    draw = Draw(1, 1)
    x, weights = draw.array("uint8", (2, 14, 15, 48)), draw.array("int8", (48, 3, 3, 48 // groups))
    result = pc.quantized_conv2d(
        x,
        weights,
        x_scale=0.5,
        x_zero_point=120,
        w_scale=0.25,
        w_zero_point=-2,
        y_scale=256,
        y_zero_point=128,
        stride=stride,
        padding=1,
        groups=groups,
    )
    real = torch.nn.functional.conv2d(
        torch.from_numpy((x - 120.0) * 0.5).permute(0, 3, 1, 2),
        torch.from_numpy((weights + 2.0) * 0.25).permute(0, 3, 1, 2),
        stride=stride,
        padding=1,
        groups=groups,
    )
    expected = (real / 256 + 128).round().clamp(0, 255).permute(0, 2, 3, 1)
    np.testing.assert_array_equal(result, expected.numpy())


def test_a_round_trip_matches_torch(isa):
    x = Draw(37, 150).array("float32", special=False)
    expected = torch.fake_quantize_per_tensor_affine(torch.from_numpy(x), 0.5, 100, 0, 255)
    np.testing.assert_array_equal(
        pc.dequantize(pc.quantize(x, 0.5, 100), 0.5, 100), expected.numpy()
    )
