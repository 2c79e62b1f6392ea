"""Changing an image's size."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, WHOLE, Read, Span
from pycompute._graph.operation import operation
from pycompute._graph.tensors import U8, Input, Output, Tensor, capture
from pycompute._ops.geometry.common import (
    Interpolation,
    as_size,
    check_has_pixels,
    check_sides,
    image_node,
)
from pycompute._ops.images import as_basic_image
from pycompute._ops.options import as_choice, code_of
from pycompute._pycompute import Constant, constant

MAX_SIDE = 2**24
MAX_TAPS = 16  # beyond which short weights are too coarse, and `resize_mean` sums exactly
MOST_SHARED_TAPS = 4096  # of a row; a table takes about 10 bytes for each


def _table_owner(*_: object) -> Constant:
    """What a back end packs, such as its table of columns, is kept with a constant input."""
    return constant(np.zeros((), U8))


# Crops differ in size at each call, but soon repeat a width.
_shared_table_owner = functools.lru_cache(512)(_table_owner)


def _span(source: int, result: int, kind: Interpolation) -> Span:
    common = math.gcd(source, result)
    n, m = source // common, result // common
    if kind == "nearest" or n == m:
        return Span(1, 2 * n, n, 2 * m)
    if kind == "bilinear":
        return Span(2, 2 * n, n - m, 2 * m)
    return Span((n + m - 2) // m + 1, n, 0, m)


@operation
def resize(
    src: Input,
    shape: Sequence[int],
    *,
    interpolation: Interpolation | str = "bilinear",
    out: Output = None,
) -> Tensor:
    """A uint8 or float32 image at the size `shape`, which is (height, width).

    From n to m pixels, `nearest` reads pixel (2i + 1)·n // (2m). `bilinear` aligns centres,
    replicates edges and does not antialias. `area` is the mean weighted by overlap, also when
    enlarging. uint8 is within 1 of exact.
    """
    image = as_basic_image("src", src)
    size = height, width = as_size(shape)
    kind = as_choice("interpolation", interpolation, Interpolation)
    check_sides("src", image.height, image.width, MAX_SIDE)
    check_sides("shape", height, width, MAX_SIDE)
    check_has_pixels(image, size)
    write = image.result(size=size)
    rows = columns = WHOLE
    if height and width:
        rows, columns = _span(image.height, height, kind), _span(image.width, width, kind)
    reads, taps = [image.read(rows, columns)], (rows.size, columns.size)
    moved = min(image.height, height * rows.size) * image.width + height * width
    cost = moved * image.channels * image.dtype.itemsize * NANOSECONDS_PER_BYTE
    if rows.size > MAX_TAPS or columns.size > MAX_TAPS:
        return image_node("resize_mean", reads, write, cost + 0.2 * image.tensor.size)
    is_short = width * image.channels * columns.size <= MOST_SHARED_TAPS
    find = _shared_table_owner if is_short else _table_owner
    reads.append(
        Read(capture("a table", find(image.width, width, image.channels, image.dtype, kind)))
    )
    return image_node("resize", reads, write, cost, interpolation=code_of(kind), taps=taps)
