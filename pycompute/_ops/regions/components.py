"""Labelling and measuring the connected regions of a mask."""

from __future__ import annotations

from typing import NamedTuple

from pycompute._graph.expressions import Expression
from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Write, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import (
    BOOL,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    Input,
    Output,
)
from pycompute._ops.batches import batched
from pycompute._ops.expressions.values import computed, value_of
from pycompute._ops.images import Image
from pycompute._ops.lists import Limit
from pycompute._ops.regions.masks import MASK_TYPES, as_mask, as_plane
from pycompute._pycompute import as_integer

NANOSECONDS_PER_PIXEL = 0.15  # to connect the runs of a mask from a photograph
# A mask with more regions is measured twice, unless the caller gives a limit.
USUAL_PIXELS_PER_REGION, SPARE_REGIONS = 128, 256
SUMMED_TYPES = (U8, U16, I16, F32, F64)
SUMMED_AS = {BOOL: U8, I8: I16, F16: F32}  # and all others as float64


class Labels(NamedTuple):
    labels: Output
    count: Output


class Regions(NamedTuple):
    area: Output
    box: Output
    centroid: Output
    total: Output


class RegionsWithMean(NamedTuple):
    area: Output
    box: Output
    centroid: Output
    mean: Output
    total: Output


def _as_connectivity(value: object) -> int:
    connectivity = as_integer("connectivity", value)
    if connectivity not in (4, 8):
        raise ValueError(f"connectivity must be 4 or 8; got {value!r}")
    return connectivity


def _as_intensity(value: object, mask: Image) -> Image:
    image = as_plane("intensity", value, (*MASK_TYPES, F16, F32, F64))
    tensor = image.tensor
    if (image.height, image.width) != (mask.height, mask.width):
        raise ValueError(
            f"intensity must have the mask's size, {mask.height, mask.width}; got {tensor.shape}"
        )
    if image.dtype in SUMMED_TYPES:
        return image
    converted = value_of(Expression(), tensor, SUMMED_AS.get(image.dtype, F64))
    return Image(computed(converted, tensor.shape))


@operation
@batched("mask")
def label(mask: Input, *, connectivity: int = 8, out: Output = None) -> Labels:
    """`(labels, count)` of the connected regions of a mask, as `scipy.ndimage.label`.

    The labels are int32, from 1 in the order of each region's first pixel, and 0 outside. With a
    `connectivity` of 4, pixels that share only a corner are not connected.
    """
    image = as_mask(mask)
    outputs = node(
        "label",
        [image.read()],
        [image.result(I32), Write((), I64)],
        cost=image.tensor.size * (NANOSECONDS_PER_PIXEL + I32.itemsize * NANOSECONDS_PER_BYTE),
        cuts=None,
        forks=True,
        connectivity=_as_connectivity(connectivity),
    )
    return Labels(*outputs)


@operation
def regions(
    mask: Input,
    intensity: Input | None = None,
    *,
    connectivity: int = 8,
    max_regions: int | None = None,
    out: Output = None,
) -> Regions | RegionsWithMean:
    """`(area, box, centroid, total)` of a mask's connected regions, in the order of `label`.

    A box is `(x, y, width, height)`, and a centroid `(x, y)`. With an `intensity` of the mask's
    size, its `mean` in each region comes before `total`. `max_regions` keeps only the first ones.
    """
    image = as_mask(mask)
    images = [image] if intensity is None else [image, _as_intensity(intensity, image)]
    pixels = image.tensor.size
    usual = pixels // USUAL_PIXELS_PER_REGION + SPARE_REGIONS
    limit = Limit("max_regions", max_regions, (pixels + 1) // 2, usual)
    rows = limit.capacity
    writes = [Write((rows,), I64), Write((rows, 4), I32), Write((rows, 2), F64)]
    writes += [] if intensity is None else [Write((rows,), F64)]
    *lists, total = node(
        "regions",
        [each.read() for each in images],
        [*writes, Write((), I64)],
        cost=pixels * NANOSECONDS_PER_PIXEL * len(images),
        cuts=None,
        forks=True,
        connectivity=_as_connectivity(connectivity),
        unlimited=limit.unlimited,
    )
    limit.mark(lists, total)
    return (Regions if intensity is None else RegionsWithMean)._make([*lists, total])
