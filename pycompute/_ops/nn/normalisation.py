"""Normalisations."""

from __future__ import annotations

from enum import StrEnum

from pycompute._graph.nodes import Write, local, node
from pycompute._graph.operation import operation, public
from pycompute._graph.tensors import F32, Input, Output, Tensor
from pycompute._ops.nn.activations import apply_slopes, fused_attributes
from pycompute._ops.nn.common import MAX_EXTENT, as_float32, as_nhwc, read_nhwc, write_nhwc
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.lines import (
    as_epsilon,
    as_rows,
    cost_of,
    exps_of,
    given,
    per_channel,
    read_lines,
    rescale_lines,
)
from pycompute._ops.options import as_choice
from pycompute._pycompute import as_integer


@public
class Across(StrEnum):
    """Where `local_response_norm` finds an element's neighbours."""

    CHANNELS = "channels"
    WIDTH = "width"
    PLANE = "plane"


NEIGHBOUR_AXES = {Across.CHANNELS: (3,), Across.WIDTH: (2,), Across.PLANE: (1, 2)}


@operation
def l2_normalize(x: Input, *, axis: int = -1, epsilon: float = 0, out: Output = None) -> Tensor:
    """x / sqrt(max(Σx², epsilon)), with the sum along an axis. `out` may be `x`.

    It is accurate over the whole float range, and a line of zeros stays zeros.
    """
    return rescale_lines("l2_normalize", [as_rows("x", x)], axis, as_epsilon(epsilon))


def norm_node(
    primitive: str, x: Tensor, weight: Input | None, bias: Input | None, epsilon: float
) -> Tensor:
    """`layer_norm` or `rms_norm`."""
    numbers = per_channel(x, **given(weight=weight, bias=bias))
    lines = local(read_lines(x, x.ndim - 1), [*range(x.ndim - 1), None])
    return node(
        primitive,
        [lines, *[local(each, [None]) for each in numbers]],
        [Write(x.shape, F32)],
        cost=cost_of(x, 4),
        cuts=(1,) * (x.ndim - 1),
        epsilon=epsilon,
        has_weight=int(weight is not None),
        has_bias=int(bias is not None),
    )[0]


@operation
def layer_norm(
    x: Input,
    weight: Input | None = None,
    bias: Input | None = None,
    *,
    epsilon: float = 1e-5,
    out: Output = None,
) -> Tensor:
    """weight·(x - mean) / sqrt(variance + epsilon) + bias, along the last axis. `out` may be `x`.

    It is accurate over the whole float range, and however large the mean is.
    """
    return norm_node("layer_norm", as_rows("x", x), weight, bias, as_epsilon(epsilon))


@operation
def rms_norm(
    x: Input,
    weight: Input | None = None,
    bias: Input | None = None,
    *,
    epsilon: float = 1e-5,
    out: Output = None,
) -> Tensor:
    """weight·x / sqrt(mean(x²) + epsilon) + bias, along the last axis. `out` may be `x`.

    It is accurate over the whole float range.
    """
    return norm_node("rms_norm", as_rows("x", x), weight, bias, as_epsilon(epsilon))


@operation
def batch_norm(
    x: Input,
    mean: Input,
    variance: Input,
    gamma: Input | None = None,
    beta: Input | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | str | None = None,
    out: Output = None,
) -> Tensor:
    """activation(gamma·(x - mean) / sqrt(variance + epsilon) + beta). `out` may be `x`.

    The other inputs have one value for each channel, which is the last axis of `x`.
    """
    source, attributes = as_rows("x", x), fused_attributes(activation)
    numbers = per_channel(
        source, in_place=True, mean=mean, variance=variance, **given(gamma=gamma, beta=beta)
    )
    (layer,) = node(
        "batch_norm",
        [read_lines(source, source.ndim - 1), *numbers],
        [Write(source.shape, F32)],
        cost=cost_of(source, 2, exps_of(attributes)),
        cuts=(1,) * (source.ndim - 1),
        epsilon=as_epsilon(epsilon),
        has_gamma=int(gamma is not None),
        has_beta=int(beta is not None),
        **attributes,
    )
    return apply_slopes(layer, activation)


@operation
def local_response_norm(
    x: Input,
    *,
    size: int = 5,
    alpha: float = 1e-4,
    beta: float = 0.75,
    bias: float = 1,
    across: Across | str = "channels",
    out: Output = None,
) -> Tensor:
    """x / (bias + alpha·mean(x²))^beta, with the mean over neighbours in an (N, H, W, C) array.

    They are `size` elements across `channels` or the `width`, or size² in the `plane`; those beyond
    an edge count as zeros. An even size reaches further forwards than back, as in ONNX.
    """
    source, size = as_nhwc("x", x), as_integer("size", size)
    if not 1 <= size <= MAX_EXTENT:
        raise ValueError(f"size must be from 1 to the limit of {MAX_EXTENT}; got {size}")
    axes = NEIGHBOUR_AXES[as_choice("across", across, Across)]
    before, after = [0, 0, 0], [0, 0, 0]
    for axis in axes:
        most = max(source.shape[axis] - 1, 0)
        before[axis - 1], after[axis - 1] = min((size - 1) // 2, most), min(size // 2, most)
    return node(
        "local_response_norm",
        [read_nhwc(source)],
        [write_nhwc(source.shape)],
        cost=cost_of(source, 2 + sum(before + after), 2),
        cuts=(1, 1),
        before=tuple(before),
        after=tuple(after),
        scale=as_float32("alpha", alpha) / size ** len(axes),
        beta=as_float32("beta", beta),
        bias=as_float32("bias", bias),
    )[0]
