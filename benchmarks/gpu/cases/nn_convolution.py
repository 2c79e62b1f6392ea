"""Convolution beside cuDNN, without TF32."""

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size


@benchmark("conv2d 3x3", [(32, 56, 56, 64), (32, 28, 28, 128), (32, 7, 7, 512)])
@benchmark("conv2d 3x3", [(images, 14, 14, 256) for images in (8, 32, 128)])
def conv2d(size: Size) -> Workload:
    channels = size[3]
    x, weights = random("float32", *size), random("float32", channels, 3, 3, channels)
    last = x.permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2)
    first = last[0].contiguous(), last[1].contiguous()

    def convolve(images: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d(images, filters, padding=1).permute(0, 2, 3, 1)

    peers = {"torch": lambda: convolve(*last), "torch, NCHW": lambda: convolve(*first)}
    return Workload(pc.conv2d, (x, weights), peers, {"padding": 1}, tolerance=0.02)
