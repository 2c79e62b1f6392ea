"""The transposed convolution, and the one whose weights are not shared."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Read, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, Input, Output, Tensor, as_tensor
from pycompute._ops.nn.activations import fused_attributes
from pycompute._ops.nn.common import (
    Geometry,
    as_extents,
    as_nhwc,
    as_shaped,
    mismatch,
    read_nhwc,
    read_pixels,
    write_nhwc,
)
from pycompute._ops.nn.convolution import NANOSECONDS_PER_PRODUCT


@operation
def deconv2d(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    output_padding: int | Sequence[int] = 0,
    out: Output = None,
) -> Tensor:
    """The transposed convolution of float32 `(N, H, W, C)` with weights `(out, kh, kw, C)`.

    Each pixel adds its product with the filters at `stride` times its place. `output_padding`,
    which is less than the stride, then adds to the bottom and the right, and `padding` is cut off.
    """
    images, filters = as_nhwc("x", x), as_tensor("weights", weights, (F32,), prefer=F32)
    if filters.ndim != 4 or filters.shape[3] != images.shape[3]:
        raise mismatch(images, filters, "(out, kh, kw, C)")
    geometry = Geometry(filters.shape[1:3], stride, padding)
    extra = as_extents("output_padding", output_padding, 0)
    if extra[0] >= geometry.stride[0] or extra[1] >= geometry.stride[1]:
        raise ValueError(
            f"output_padding must be less than the stride {geometry.stride}; got {extra}"
        )
    height, width = [
        (images.shape[1 + axis] - 1) * geometry.stride[axis]
        + geometry.size[axis]
        + extra[axis]
        - sum(geometry.padding[axis::2])
        for axis in range(2)
    ]
    if min(height, width, *images.shape[1:3]) < 1:
        raise ValueError(
            f"x of shape {images.shape} with filters of {geometry.size} and padding"
            f" {geometry.padding} leaves no pixels"
        )
    shape = (images.shape[0], height, width, filters.shape[0])
    reads = [read_nhwc(images), read_pixels(filters)]
    if bias is not None:
        reads.append(Read(as_shaped("bias", bias, shape[3:], "one for each output channel")))
    products = math.prod(images.shape[:3]) * filters.size + 10 * math.prod(shape)
    return node(
        "deconv2d",
        reads,
        [write_nhwc(shape)],
        cost=products * NANOSECONDS_PER_PRODUCT,
        cuts=(1, 1),
        forks=True,
        groups=1,
        has_bias=bias is not None,
        has_residual=False,
        **geometry.attributes,
        **fused_attributes(None),
    )[0]


@operation
def locally_connected(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    out: Output = None,
) -> Tensor:
    """`conv2d` of float32 `(N, H, W, C)`, with other filters for each pixel of the result.

    `weights` is `(oh, ow, out, kh, kw, C)`, and `bias` is `(oh, ow, out)`.
    """
    images, filters = as_nhwc("x", x), as_tensor("weights", weights, (F32,), prefer=F32)
    if filters.ndim != 6 or filters.shape[5] != images.shape[3]:
        raise mismatch(images, filters, "(oh, ow, out, kh, kw, C)")
    geometry = Geometry(filters.shape[3:5], stride, padding)
    shape = (images.shape[0], *geometry.output_size(images.shape), filters.shape[2])
    if filters.shape[:2] != shape[1:3]:
        raise ValueError(
            f"weights must start with (oh, ow) = {shape[1:3]}, the result's size for x of shape"
            f" {images.shape}; got {filters.shape}"
        )
    reads = [read_nhwc(images), read_pixels(filters)]
    if bias is not None:
        reads.append(Read(as_shaped("bias", bias, shape[1:], "that of one image of the result")))
    return node(
        "locally_connected",
        reads,
        [write_nhwc(shape)],
        cost=shape[0] * filters.size * NANOSECONDS_PER_PRODUCT
        + filters.nbytes * NANOSECONDS_PER_BYTE,
        cuts=(1, 1),
        forks=True,
        **geometry.attributes,
    )[0]
