"""The distance transform."""

from __future__ import annotations

from pycompute._graph.nodes import node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, Input, Output, Tensor
from pycompute._ops.batches import batched
from pycompute._ops.regions.masks import as_mask

MAX_SIDE = 2**15  # the square of any distance fits 31 bits


@operation
@batched("mask")
def distance_transform(mask: Input, *, out: Output = None) -> Tensor:
    """Each pixel's exact Euclidean distance to the nearest zero of a mask, as float32.

    It equals `scipy.ndimage.distance_transform_edt`, rounded. Nothing outside the mask counts as a
    zero, so a mask that has none gives infinity. Each side is at most 32,768.
    """
    image = as_mask(mask)
    if max(image.height, image.width) > MAX_SIDE:
        raise ValueError(
            f"mask has shape {image.tensor.shape}; the most is {MAX_SIDE} on each side"
        )
    reads, writes, cost = [image.read()], [image.result(F32)], image.tensor.size * 0.7
    return node("distance_transform", reads, writes, cost=cost, cuts=None, forks=True)[0]
