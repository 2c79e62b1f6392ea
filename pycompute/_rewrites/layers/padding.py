"""Zeros that were joined to an image become the padding of the layer that reads it."""

from __future__ import annotations

import numpy as np

from pycompute._graph.nodes import Node, Write, node
from pycompute._graph.tensors import F32, Tensor
from pycompute._ops.nn.common import MAX_EXTENT, read_nhwc
from pycompute._ops.nn.functions import activation_attributes
from pycompute._ops.nn.pooling import PoolKind
from pycompute._ops.options import code_of
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._symbols.strides import dense_strides
from pycompute._symbols.symbol import Symbol

RELU = activation_attributes("activation", "relu")["activation"]


def _is_zeros(tensor: Tensor) -> bool:
    root = tensor.root()
    return root.captured and root.constant and root.size == 1 and not np.asarray(root.source).any()


def _unpadded(flow: Flow, x: Symbol) -> tuple[Symbol, int, int, int] | None:
    """If zeros lie beside the rows or the columns of x: the rest, their axis, and their widths."""
    joining = flow.producer(x)
    if joining is None or joining.primitive != "concatenate" or x.offset or x.size != x.root.size:
        return None
    parts, along = [read.tensor for read in joining.reads], joining.attributes["axis"]
    kept = [at for at, part in enumerate(parts) if not _is_zeros(part)]
    if len(kept) != 1 or not parts[kept[0]].size:
        return None
    # Which of the joined axes each of x's is. Those of length 1 need none.
    own = list(zip(x.root.shape, dense_strides(x.root.shape), strict=True))
    steps = list(zip(x.shape, x.strides, strict=True))
    if any(step[0] > 1 and step not in own for step in steps) or own[along] not in steps[1:3]:
        return None
    inner, axis = Symbol.of(parts[kept[0]]), steps.index(own[along])
    strides = tuple([inner.strides[own.index(step)] if step[0] > 1 else 0 for step in steps])
    shape = (*x.shape[:axis], inner.shape[along], *x.shape[axis + 1 :])
    before = sum(part.shape[along] for part in parts[: kept[0]])
    after = x.shape[axis] - shape[axis] - before
    return Symbol(inner.root, inner.offset, shape, strides), axis, before, after


def _pools_alike(flow: Flow, pool: Node, x: Symbol, padding: list[int]) -> bool:
    """Each window must keep a pixel, and no zero may win a maximum or go uncounted in a mean."""
    attributes = pool.attributes
    for axis, (size, stride) in enumerate(
        zip(attributes["size"], attributes["stride"], strict=True)
    ):
        last = (pool.outputs[0].shape[1 + axis] - 1) * stride - padding[axis]
        if max(padding[axis::2]) >= size or last >= x.shape[1 + axis]:
            return False
    if attributes["kind"] != code_of(PoolKind.MAX):
        return not attributes["exclude_padding"] or not any(attributes["padding"])
    layer = flow.producer(x)
    return layer is not None and layer.attributes.get("activation") == RELU


@layer_rule(Phase.ENDINGS, "conv2d", "depthwise_conv2d", "pool")
def padding_into_layer(flow: Flow, layer: Node) -> None:
    first, *others = layer.reads
    x = given = Symbol.of(first.tensor)
    padding = list(layer.attributes["padding"])
    while found := _unpadded(flow, x):
        x, axis, before, after = found
        padding[axis - 1] += before
        padding[axis + 1] += after
    if x is given or x.dtype != F32 or max(padding) > MAX_EXTENT:
        return
    changes: dict[str, tuple[int, ...] | bool] = {"padding": tuple(padding)}
    if layer.primitive == "pool":
        if not _pools_alike(flow, layer, x, padding):
            return
        changes["exclude_padding"] = False
    (old,) = layer.outputs
    flow.replace(
        old,
        lambda: node(
            layer.primitive,
            [read_nhwc(x.tensor()), *others],
            [Write(old.shape, F32, old.layout)],
            cost=layer.cost,
            cuts=layer.cuts,
            forks=layer.forks,
            **layer.attributes | changes,
        )[0],
    )
