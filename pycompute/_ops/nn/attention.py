"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    Layout,
    Read,
    Write,
    broadcast_read,
    node,
)
from pycompute._graph.operation import operation
from pycompute._graph.tensors import (
    BOOL,
    F32,
    Input,
    Output,
    Tensor,
    as_tensor,
    broadcast_shapes,
    to_array,
)
from pycompute._ops.dense.common import NANOSECONDS_PER_FLOP_BYTE, Batched, as_matrices, batch_of
from pycompute._ops.nn.common import as_float32
from pycompute._ops.nn.lines import NANOSECONDS_PER_EXP, as_floats
from pycompute._pycompute import as_flag

MOST_MASKS = 3
BELOW_THE_PEAK = 2  # how much slower small heads are, which decides whether threads share them
# Which queries get weights of 0 where a softmax would give NaN: none, those all of whose scores are
# -inf, or also those with a score of NaN or inf.
CLEARS_NONE, CLEARS_MASKED, CLEARS_ALL = range(3)


class Mask(NamedTuple):
    """Floats are added to the scores. Booleans put the fill where they equal `hides_where`."""

    tensor: Tensor
    fill: float = -math.inf
    hides_where: bool = False


def attention_node(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    masks: Sequence[Mask],
    *,
    scale: float,
    diagonal: int | None = None,
    clears: int = CLEARS_MASKED,
    query_axis: int | None = None,
) -> Tensor:
    """The masks apply in order, and query i sees the keys up to i + `diagonal`.

    With a `query_axis`, the result has its queries there, and not last but one.
    """
    queries, (keys, width), value_width = q.shape[-2], k.shape[-2:], v.shape[-1]
    by_query = -2 if diagonal is None else None
    inputs = [
        Batched("q", q, 2, follows=(by_query, None)),
        Batched("k", k, 2, follows=(None, None)),
        Batched("v", v, 2, follows=(None, None)),
    ]
    for mask in masks:
        own = min(mask.tensor.ndim, 2)
        inputs.append(Batched("mask", mask.tensor, own, follows=(by_query, None)[2 - own :]))
    batch = batch_of(inputs)
    axis = len(batch) if query_axis is None else query_axis
    layouts = [Layout.ROWS] * 3 + [Layout.ANY] * len(masks)
    reads = [
        broadcast_read(each.tensor, batch, layout, False, each.axes, each.follows)
        if axis == len(batch)
        else Read(each.tensor, layout=layout)
        for each, layout in zip(inputs, layouts, strict=True)
    ]
    each_score = (
        BELOW_THE_PEAK * 2 * (width + value_width) * F32.itemsize * NANOSECONDS_PER_FLOP_BYTE
    )
    return node(
        "attention",
        reads,
        [Write((*batch[:axis], queries, *batch[axis:], value_width), F32)],
        cost=math.prod(batch) * queries * keys * (each_score + NANOSECONDS_PER_EXP)
        + (2 * q.nbytes + k.nbytes + v.nbytes) * NANOSECONDS_PER_BYTE,
        cuts=(1,) * (len(batch) + 1),
        forks=True,
        query_axis=axis,
        diagonal=keys if diagonal is None else diagonal,
        clears=clears,
        hides_where=tuple([int(mask.hides_where) for mask in masks]),
        fills=tuple([mask.fill for mask in masks]),
        scale=scale,
    )[0]


@operation
def attention(
    q: Input,
    k: Input,
    v: Input,
    mask: Input | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    out: Output = None,
) -> Tensor:
    """softmax(scale·q@kᵀ + mask)@v on (..., length, width), in memory that is linear in the length.

    Leading axes broadcast, and `scale` defaults to 1/√width. `mask` broadcasts to
    (..., queries, keys): floats are added, and booleans are true for the keys that take part. With
    `causal`, query i sees the keys up to i. A query that sees no key gives zeros.
    """
    queries, keys, values = (
        as_matrices(name, as_floats(name, value)).tensor
        for name, value in (("q", q), ("k", k), ("v", v))
    )
    if queries.shape[-1] != keys.shape[-1] or keys.shape[-2] != values.shape[-2]:
        raise ValueError(
            f"q of shape {queries.shape}, k of shape {keys.shape} and v of shape {values.shape} do"
            " not match; they must be (..., queries, width), (..., keys, width) and (..., keys, n)"
        )
    masks = [] if mask is None else [Mask(_as_mask(mask, (queries.shape[-2], keys.shape[-2])))]
    return attention_node(
        queries,
        keys,
        values,
        masks,
        scale=max(keys.shape[-1], 1) ** -0.5 if scale is None else as_float32("scale", scale),
        diagonal=0 if as_flag("causal", causal) else None,
    )


def _as_mask(value: object, scores: tuple[int, int]) -> Tensor:
    is_list = isinstance(value, (list, tuple, int))
    if is_list and to_array("mask", value).dtype.kind in "iu":  # which would pass for floats
        raise TypeError("mask must be an array of bool or float32; got integers")
    mask = as_tensor("mask", value, (BOOL, F32))
    if broadcast_shapes([mask.shape[-2:], scores]) != scores:
        raise ValueError(
            f"mask must broadcast to (..., queries, keys) = (..., {str(scores)[1:]};"
            f" got {mask.shape}"
        )
    return mask
