"""Convolution with bias and constant weights. A size is the side, and the channels in and out."""

from functools import partial
from typing import Any

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.onnx_peer import node_peer
from benchmarks.workload import Size, Workload, benchmark


@benchmark(
    "conv2d 3x3", [(56, 64, 64), (14, 256, 256), (7, 512, 512)], typical=True, power=2, side=3
)
@benchmark("conv2d 3x3, stride 2", [(56, 64, 128), (14, 256, 512)], side=3, stride=2)
@benchmark("conv2d 7x7, stride 2", [(224, 3, 64)], side=7, stride=2)
@benchmark("conv2d 1x1", [(56, 64, 256), (14, 1024, 256), (4, 16, 16), (176, 64, 256)], side=1)
def convolution(size: Size, side: int, stride: int = 1) -> Workload:
    length, channels, filters = size
    x, bias = normal("f4", 1, length, length, channels), normal("f4", filters)
    weights = normal("f4", filters, side, side, channels)
    images, kernels = (torch.from_numpy(each).permute(0, 3, 1, 2) for each in (x, weights))
    first = [images.contiguous().numpy()], [kernels.contiguous().numpy(), bias]
    with_onnx = node_peer("Conv", *first, pads=[side // 2] * 4, strides=[stride] * 2)
    with_torch = partial(torch.conv2d, images, kernels, torch.from_numpy(bias), stride, side // 2)

    def agree(ours: np.ndarray, theirs: Any) -> bool:
        return relatively_close(1e-4)(ours, np.asarray(theirs).transpose(0, 2, 3, 1))

    return Workload(
        pc.conv2d,
        (x, pc.constant(weights), bias),
        {"onnxruntime": with_onnx, "torch": with_torch},
        {"stride": stride, "padding": side // 2},
        agree=agree,
        flops=2 * weights.size * (length // stride) ** 2,
    )


@benchmark("conv2d 1x5", [(342, 192, 384)], taps=5, dilation=1)
@benchmark("conv2d 1x7, dilation 3", [(20000, 64, 64)], taps=7, dilation=3)
def line_convolution(size: Size, taps: int, dilation: int) -> Workload:
    length, channels, filters = size
    x, weights = normal("f4", 1, 1, length, channels), normal("f4", filters, 1, taps, channels)
    signal, kernels = (np.ascontiguousarray(each[:, 0].swapaxes(1, 2)) for each in (x, weights))
    padding = taps // 2 * dilation
    with_onnx = node_peer("Conv", [signal], [kernels], pads=[padding] * 2, dilations=[dilation])

    def agree(ours: np.ndarray, theirs: Any) -> bool:
        return relatively_close(1e-4)(ours[:, 0], np.asarray(theirs).swapaxes(1, 2))

    return Workload(
        pc.conv2d,
        (x, pc.constant(weights)),
        {"onnxruntime": with_onnx},
        {"dilation": (1, dilation), "padding": (0, padding)},
        agree=agree,
        flops=2 * weights.size * length,
    )
