"""Convolution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pycompute._graph.nodes import Read, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, Input, Output, Tensor, as_tensor
from pycompute._ops.nn.activations import apply_slopes, fused_attributes
from pycompute._ops.nn.common import (
    Geometry,
    as_nhwc,
    as_shaped,
    mismatch,
    read_nhwc,
    read_pixels,
    write_nhwc,
)
from pycompute._ops.nn.copies import permute, reshape
from pycompute._ops.nn.depthwise import depthwise_conv2d
from pycompute._ops.nn.functions import Activation
from pycompute._pycompute import as_integer

NANOSECONDS_PER_PRODUCT = 0.02


@operation
def conv2d(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    residual: Input | None = None,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    activation: str | Activation | None = None,
    out: Output = None,
) -> Tensor:
    """activation(correlation + bias + residual), for float32 `(N, H, W, C)`.

    `weights` is `(out, kh, kw, C / groups)`. Pass it as a `constant` to have it packed only once.
    `bias` is `(out,)`, and `residual` has the result's shape. `stride` and `dilation` are an
    integer or (h, w); `padding`, which is zeros, may also be (top, left, bottom, right).
    """
    images, filters = as_nhwc("x", x), as_tensor("weights", weights, (F32,), prefer=F32)
    count = as_integer("groups", groups)
    if count < 1:
        raise ValueError(f"groups must be at least 1; got {count}")
    if filters.ndim != 4 or filters.shape[3] * count != images.shape[3] or filters.shape[0] % count:
        raise mismatch(
            images, filters, f"(out, kh, kw, C / groups), for {count} groups that divide out"
        )
    geometry = Geometry(filters.shape[1:3], stride, padding, dilation)
    shape = (images.shape[0], *geometry.output_size(images.shape), filters.shape[0])
    reads = [read_nhwc(images), read_pixels(filters)]
    if bias is not None:
        reads.append(Read(as_shaped("bias", bias, shape[3:], "one for each output channel")))
    if residual is not None:
        reads.append(read_nhwc(as_shaped("residual", residual, shape, "that of the result")))
    elif count == images.shape[3] == shape[3] > 1:
        taps = reshape(permute(filters, (1, 2, 0, 3)), (*filters.shape[1:3], count))
        result: Tensor = depthwise_conv2d(
            images,
            taps,
            bias,
            stride=stride,
            padding=padding,
            dilation=dilation,
            activation=activation,
        )
        return result
    (layer,) = node(
        "conv2d",
        reads,
        [write_nhwc(shape)],
        cost=math.prod(shape) * (math.prod(filters.shape[1:]) + 10) * NANOSECONDS_PER_PRODUCT,
        cuts=(1, 1),
        forks=True,
        groups=count,
        has_bias=bias is not None,
        has_residual=residual is not None,
        **geometry.attributes,
        **fused_attributes(activation),
    )
    return apply_slopes(layer, activation)
