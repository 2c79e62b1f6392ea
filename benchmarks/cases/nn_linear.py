from functools import partial

import numpy as np
import torch
from torch.nn import functional

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.onnx_peer import node_peer
from benchmarks.workload import Size, Workload, benchmark

CLOSE = relatively_close(1e-4)


def arrays(*shapes: Size) -> list[np.ndarray]:
    return [normal("float32", *shape, seed=seed) for seed, shape in enumerate(shapes)]


@benchmark("fully connected", [(64, 1024, 1024), (1, 512, 1000), (4, 32, 16), (640, 1024, 1024)])
def fully_connected(size: Size) -> Workload:
    rows, terms, outputs = size
    x, weights, bias, out = arrays((rows, terms), (outputs, terms), (outputs,), (rows, outputs))
    a, b, c, result = map(torch.from_numpy, (x, weights, bias, out))
    peers = {
        "torch": partial(torch.addmm, c, a, b.T, out=result),
        "onnxruntime": node_peer("Gemm", [x], [weights, bias], transB=1),
    }
    args = x, pc.constant(weights), bias
    return Workload(
        pc.fully_connected, args, peers, out=out, agree=CLOSE, flops=2 * rows * weights.size
    )


@benchmark("fully connected gradient", [(128, 1024, 512), (4, 32, 16), (1280, 1024, 512)])
def fully_connected_gradient(size: Size) -> Workload:
    rows, terms, outputs = size
    args = arrays((rows, outputs), (rows, terms), (outputs, terms))
    out = arrays((rows, terms), (outputs, terms), (outputs,))
    slopes, x, weights, for_x, for_weights, for_bias = map(torch.from_numpy, args + out)

    def peer() -> tuple[torch.Tensor, ...]:
        return (
            torch.mm(slopes, weights, out=for_x),
            torch.mm(slopes.T, x, out=for_weights),
            torch.sum(slopes, 0, out=for_bias),
        )

    return Workload(
        pc.fully_connected_gradient,
        tuple(args),
        {"torch": peer},
        out=tuple(out),
        tolerance=1e-3,
        flops=4 * rows * terms * outputs,
    )


@benchmark(
    "deconv2d 4x4, stride 2",
    [(1, 32, 128, 64), (8, 8, 256, 128), (1, 4, 16, 16), (10, 32, 128, 64)],
)
def deconv2d(size: Size) -> Workload:
    images, side, channels, filters = size
    x, weights, bias = arrays((images, side, side, channels), (filters, 4, 4, channels), (filters,))
    planes = torch.from_numpy(x).permute(0, 3, 1, 2)
    turned = torch.from_numpy(weights).permute(3, 0, 1, 2)
    turned, offsets = turned.contiguous(memory_format=torch.channels_last), torch.from_numpy(bias)

    def peer() -> torch.Tensor:
        return functional.conv_transpose2d(planes, turned, offsets, 2, 1).permute(0, 2, 3, 1)

    return Workload(
        pc.deconv2d,
        (x, pc.constant(weights), bias),
        {"torch": peer},
        {"stride": 2, "padding": 1},
        agree=CLOSE,
        flops=2 * images * side**2 * weights.size,
    )


@benchmark("locally connected 3x3", [(1, 16, 32, 32), (32, 16, 32, 32), (1, 4, 8, 8)])
def locally_connected(size: Size) -> Workload:
    images, side, channels, filters = size
    x, weights = arrays(
        (images, side + 2, side + 2, channels), (side, side, filters, 3, 3, channels)
    )
    windows = torch.from_numpy(x).unfold(1, 3, 1).unfold(2, 3, 1).permute(1, 2, 0, 4, 5, 3)
    matrices = torch.from_numpy(weights).reshape(side**2, filters, -1).mT
    rows, out = torch.empty(windows.shape), torch.empty(side**2, images, filters)

    def peer() -> torch.Tensor:
        patches = rows.copy_(windows).view(side**2, images, -1)
        return torch.bmm(patches, matrices, out=out).transpose(0, 1)

    return Workload(
        pc.locally_connected,
        (x, pc.constant(weights)),
        {"torch": peer},
        tolerance=1e-3,
        flops=2 * images * weights.size,
    )
