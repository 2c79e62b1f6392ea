"""Pooling, depthwise convolution and copies. onnxruntime gets the NCHW arrays that it wants."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import pycompute as pc
from benchmarks.onnx_peer import node_peer
from benchmarks.workload import Size, Workload, benchmark

aten = torch.ops.aten
MAPS = [(1, 56, 56, 64), (1, 8, 8, 16), (10, 56, 56, 64)]


def random(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def nchw(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x.transpose(0, 3, 1, 2))


def channels_last(x: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(x).permute(0, 3, 1, 2)


def with_output(call: Callable[..., Any]) -> Callable[[], Any]:
    return partial(call, out=call())


def layer(
    operation: Any, args: tuple[Any, ...], options: dict[str, Any], **peers: Callable[[], Any]
) -> Workload:
    def agree(ours: np.ndarray, theirs: Any) -> bool:
        return np.allclose(nchw(ours), np.asarray(theirs), atol=1e-4)

    return Workload(operation, args, peers, options, agree=agree)


@benchmark("depthwise_conv2d 3x3", [(1, 56, 56, 128), (1, 8, 8, 16), (10, 56, 56, 128)])
def depthwise(size: Size) -> Workload:
    channels = size[3]
    x, weights, bias = random(*size), random(3, 3, channels), random(channels)
    filters = nchw(weights[None]).reshape(channels, 1, 3, 3)
    tensors = channels_last(x), torch.from_numpy(filters), torch.from_numpy(bias)
    return layer(
        pc.depthwise_conv2d,
        (x, weights, bias),
        {"padding": 1},
        torch=partial(functional.conv2d, *tensors, padding=1, groups=channels),
        onnxruntime=node_peer("Conv", [nchw(x)], [filters, bias], pads=[1] * 4, group=channels),
    )


@benchmark(
    "pool max 3x3, stride 2", [(1, 112, 112, 64), (1, 8, 8, 16), (10, 112, 112, 64)], kind="max"
)
@benchmark("pool average 3x3, stride 2", [(1, 112, 112, 64)], kind="average")
def pool(size: Size, kind: str) -> Workload:
    x = random(*size)
    args = channels_last(x), [3, 3], [2, 2], [1, 1]
    values, indices = aten.max_pool2d_with_indices(*args)  # which `max_pool2d` calls too

    def by_torch() -> torch.Tensor:
        if kind == "max":
            return aten.max_pool2d_with_indices.out(*args, out=values, indices=indices)[0]
        return aten.avg_pool2d.out(*args, count_include_pad=False, out=values)

    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    return layer(
        pc.pool,
        (x, kind),
        {"size": 3, "stride": 2, "padding": 1},
        torch=by_torch,
        onnxruntime=node_peer(f"{kind.title()}Pool", [nchw(x)], **window),
    )


@benchmark("pool global average", [(8, 7, 7, 2048)])
def global_pool(size: Size) -> Workload:
    x = random(*size)
    return layer(
        pc.pool,
        (x, "average"),
        {},
        torch=with_output(partial(torch.mean, channels_last(x), (2, 3), True)),
        onnxruntime=node_peer("GlobalAveragePool", [nchw(x)]),
    )


@benchmark("roi_pool 64 boxes to 7x7", [(1, 38, 50, 256), (1, 38, 50, 8), (1, 38, 50, 2560)])
def roi_pool(size: Size) -> Workload:
    x, corners = random(*size), np.random.default_rng(0).integers(0, 19, (2, 64, 2))
    boxes = np.hstack([np.zeros((64, 1)), corners[0], corners.sum(0)]).astype(np.float32)
    peer = node_peer("MaxRoiPool", [nchw(x), boxes], pooled_shape=[7, 7])
    return layer(pc.roi_pool, (x, boxes, 7), {}, onnxruntime=peer)


@benchmark("im2col 3x3", MAPS)
def im2col(size: Size) -> Workload:
    x = random(*size)
    out = np.empty((*size[:3], 9 * size[3]), np.float32)
    patches = torch.from_numpy(out).view(*size[:3], 3, 3, -1)
    padded = functional.pad(torch.from_numpy(x), (0, 0, 1, 1, 1, 1))
    inside, pixels = padded[:, 1:-1, 1:-1], torch.from_numpy(x)

    def peer() -> torch.Tensor:
        """Faster than `functional.unfold`, and in our layout."""
        inside.copy_(pixels)
        return patches.copy_(padded.unfold(1, 3, 1).unfold(2, 3, 1).movedim(3, -1))

    return Workload(pc.im2col, (x, 3), {"torch": peer}, {"padding": 1}, out=out)


@benchmark("col2im 3x3", MAPS)
def col2im(size: Size) -> Workload:
    batch, height, width, channels = size
    columns = random(batch, height, width, 9 * channels)
    planes = nchw(columns.reshape(batch, -1, 9, channels).swapaxes(1, 2))
    planes = planes.reshape(batch, 9 * channels, -1)
    geometry = (height, width), (3, 3), (1, 1), (1, 1), (1, 1)
    extents = [np.array([height, width]), np.array([3, 3])]
    return layer(
        pc.col2im,
        (columns, size, 3),
        {"padding": 1},
        torch=with_output(partial(aten.col2im, torch.from_numpy(planes), *geometry)),
        onnxruntime=node_peer("Col2Im", [planes], extents, pads=[1] * 4),
    )


@benchmark("reshape", MAPS)
def reshape(size: Size) -> Workload:
    x = random(*size)
    out = x.reshape(-1, size[3]).copy()
    peers: dict[str, Callable[[], Any]] = {
        "torch": partial(torch.from_numpy(out).copy_, torch.from_numpy(x).view(out.shape)),
        "onnxruntime": node_peer("Reshape", [x], [np.array(out.shape)]),
    }
    return Workload(pc.reshape, (x, out.shape), peers, out=out)


@benchmark(
    "permute NCHW to NHWC", [(1, 64, 112, 112), (1, 3, 224, 224), (1, 16, 8, 8), (10, 64, 112, 112)]
)
def permute(size: Size) -> Workload:
    x, axes = random(*size), (0, 2, 3, 1)
    out = x.transpose(axes).copy()
    peers: dict[str, Callable[[], Any]] = {
        "torch": partial(torch.from_numpy(out).copy_, torch.from_numpy(x).permute(axes)),
        "onnxruntime": node_peer("Transpose", [x], perm=axes),
    }
    return Workload(pc.permute, (x, axes), peers, out=out)


@benchmark("concatenate channels", MAPS)
def concatenate(size: Size) -> Workload:
    arrays = [random(*size) + index for index in range(3)]
    out, tensors = np.concatenate(arrays, -1), [torch.from_numpy(each) for each in arrays]
    peers: dict[str, Callable[[], Any]] = {
        "torch": partial(torch.cat, tensors, -1, out=torch.from_numpy(out)),
        "onnxruntime": node_peer("Concat", arrays, axis=-1),
    }
    return Workload(pc.concatenate, (arrays,), peers, out=out)
