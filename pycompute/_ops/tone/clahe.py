"""Contrast-limited adaptive histogram equalisation."""

from __future__ import annotations

from functools import partial

from pycompute._graph.nodes import SAME, Layout, Read, Write, copy, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.images import Image
from pycompute._ops.options import as_finite, as_pair
from pycompute._ops.tone.planes import for_each_plane, levels_of

MAX_TABLE_ENTRIES = 2**28  # of all tiles
MAX_TILE_PIXELS = 2**31 - 1
NANOSECONDS_TO_COUNT, NANOSECONDS_TO_BLEND = 0.3, 0.5  # a byte


def _tile_size(plane: Image, rows: int, columns: int) -> tuple[int, int]:
    """As in OpenCV, if either side does not divide, the tiles grow along both."""
    extra = bool(plane.height % rows or plane.width % columns)
    return plane.height // rows + extra, plane.width // columns + extra


def _equalized(clip_limit: float, grid: tuple[int, int], plane: Image) -> Tensor:
    levels, tiles = levels_of(plane), grid[0] * grid[1]
    if tiles * levels > MAX_TABLE_ENTRIES:
        raise ValueError(
            f"grid must have at most {MAX_TABLE_ENTRIES // levels} tiles for {plane.dtype};"
            f" got {grid}"
        )
    if not plane.tensor.size:
        return copy(plane.tensor)
    height, width = _tile_size(plane, *grid)
    pixels, tile = height * width, {"tile_height": height, "tile_width": width}
    if pixels > MAX_TILE_PIXELS:
        raise ValueError(f"grid must leave tiles of under 2**31 pixels; got {grid}")
    most = max(min(clip_limit, levels) * pixels / levels, 1.0) if clip_limit else float(pixels)
    (tables,) = node(
        "clahe_tables",
        [plane.read()],
        [Write((*grid, levels), plane.dtype, Layout.DENSE)],
        cost=tiles * (pixels * plane.dtype.itemsize + levels) * NANOSECONDS_TO_COUNT,
        cuts=(1, 1),
        most=most,
        **tile,
    )
    return node(
        "clahe_blend",
        [plane.read(SAME, SAME), Read(tables)],
        [plane.result()],
        cost=plane.tensor.nbytes * NANOSECONDS_TO_BLEND,
        cuts=(1, 1),
        **tile,
    )[0]


@operation
def clahe(
    x: Input,
    *,
    clip_limit: float = 40,
    grid: int | tuple[int, int] = (8, 8),
    out: Output = None,
) -> Tensor:
    """A uint8 or uint16 image with its contrast equalised locally, each channel by itself.

    `grid` is the (rows, columns) of tiles. In each, no level counts more than `clip_limit` times
    the average level, which limits the gain in contrast. 0 means no limit.
    """
    limit, tiles = as_finite("clip_limit", clip_limit), as_pair("grid", grid)
    if limit < 0:
        raise ValueError(f"clip_limit must be 0 or more; got {clip_limit!r}")
    if min(tiles) < 1:
        raise ValueError(f"grid must have at least one tile each way; got {grid!r}")
    return for_each_plane(partial(_equalized, limit, tiles), x)
