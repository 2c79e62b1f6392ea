"""Activations and normalisations, beside torch."""

from functools import partial

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

functional = torch.nn.functional
MAPS = [(128, 56, 56, 256)]


@benchmark("relu", MAPS, function="relu")
@benchmark("gelu", MAPS, function="gelu")
def activation(size: Size, function: str) -> Workload:
    x = random("float32", *size)
    peers = {"torch": partial(getattr(functional, function), x)}
    return Workload(pc.activation, (x, function), peers, tolerance=1e-5)


@benchmark("softmax", [(4194304, 16), (65536, 1000), (2048, 32000)])
def softmax(size: Size) -> Workload:
    x = random("float32", *size)
    return Workload(pc.softmax, (x,), {"torch": partial(torch.softmax, x, -1)}, tolerance=1e-5)


@benchmark("l2_normalize", [(131072, 512)])
def l2_normalize(size: Size) -> Workload:
    x = random("float32", *size)
    peers = {"torch": partial(functional.normalize, x)}
    return Workload(pc.l2_normalize, (x,), peers, tolerance=1e-5)


@benchmark("batch_norm", MAPS)
def batch_norm(size: Size) -> Workload:
    x, numbers = random("float32", *size), [random("float32", size[-1]).abs() + 1 for _ in range(4)]

    def peer() -> torch.Tensor:
        return functional.batch_norm(x.permute(0, 3, 1, 2), *numbers).permute(0, 2, 3, 1)

    return Workload(pc.batch_norm, (x, *numbers), {"torch": peer}, tolerance=1e-4)


@benchmark("local_response_norm", [(32, 56, 56, 256)])
def local_response_norm(size: Size) -> Workload:
    x = random("float32", *size)

    def peer() -> torch.Tensor:
        return functional.local_response_norm(x.permute(0, 3, 1, 2), 5).permute(0, 2, 3, 1)

    return Workload(pc.local_response_norm, (x,), {"torch": peer}, tolerance=1e-4)
