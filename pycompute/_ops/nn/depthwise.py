"""Convolution of each channel with a filter of its own."""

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
from pycompute._ops.nn.functions import Activation

NANOSECONDS_PER_TAP = 0.04


@operation
def depthwise_conv2d(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    activation: Activation | str | None = None,
    out: Output = None,
) -> Tensor:
    """activation(conv + bias), where each channel has its own filter.

    `x` is (N, H, W, C), `weights` is (kh, kw, C) and `bias` is (C,), all float32.
    """
    images, filters = as_nhwc("x", x), as_tensor("weights", weights, (F32,), prefer=F32)
    batch, *_, channels = images.shape
    if filters.shape[2:] != (channels,):
        raise mismatch(images, filters, "(kh, kw, C)")
    reads = [read_nhwc(images), read_pixels(filters)]
    if bias is not None:
        reads.append(Read(as_shaped("bias", bias, (channels,), "one for each channel")))
    geometry = Geometry(filters.shape[:2], stride, padding, dilation)
    shape = batch, *geometry.output_size(images.shape), channels
    (layer,) = node(
        "depthwise_conv2d",
        reads,
        [write_nhwc(shape)],
        cost=math.prod(shape) * math.prod(geometry.size) * NANOSECONDS_PER_TAP,
        cuts=(1, 1, 1) if shape[1] == 1 else (1, 1),
        has_bias=bias is not None,
        has_residual=False,
        **geometry.attributes | fused_attributes(activation),
    )
    return apply_slopes(layer, activation)
