"""Pooling, beside torch with channels last."""

import torch
from torch.nn import functional

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size


@benchmark("pool max 3x3, stride 2", [(128, 112, 112, 64)], kind="max")
@benchmark("pool average 3x3, stride 2", [(128, 112, 112, 64)], kind="average")
def pool(size: Size, kind: str) -> Workload:
    x = random("float32", *size)
    images = x.permute(0, 3, 1, 2)

    def peer() -> torch.Tensor:
        if kind == "max":
            return functional.max_pool2d(images, 3, 2, 1).permute(0, 2, 3, 1)
        return functional.avg_pool2d(images, 3, 2, 1, count_include_pad=False).permute(0, 2, 3, 1)

    options = {"size": 3, "stride": 2, "padding": 1}
    return Workload(pc.pool, (x, kind), {"torch": peer}, options, tolerance=1e-5)
