"""Histograms of oriented gradients, and linear detectors on them."""

from __future__ import annotations

import math
from enum import StrEnum

from pycompute._graph.nodes import Read, Span, Write, node
from pycompute._graph.operation import operation, public
from pycompute._graph.tensors import F32, Input, Output, Tensor, as_tensor
from pycompute._ops.features.common import MAX_SIDE, PointLimit, Points, as_gray, list_above
from pycompute._ops.options import (
    as_choice,
    as_flag,
    as_threshold,
    as_within,
    code_of,
    is_real,
    to_float,
)

MAX_CELL, MAX_BLOCK, MAX_BINS = 256, 16, 360


@public
class BlockNorm(StrEnum):
    """How a HOG block is scaled. `l2hys` is `l2`, a cut at 0.2, and `l2` again."""

    L2HYS = "l2hys"
    L1 = "l1"
    L2 = "l2"


@operation
def hog_descriptor(
    src: Input,
    *,
    cell: int = 8,
    block: int = 2,
    bins: int = 9,
    signed: bool = False,
    norm: BlockNorm | str = "l2hys",
    out: Output = None,
) -> Output:
    """The float32 `(block rows, block columns, values)` HOG of a gray uint8 image.

    A block has `block` by `block` cells of `cell` by `cell` pixels, and blocks are a cell apart.
    Its values are ordered by cell column, cell row and bin. The bins cover half a turn, or a whole
    one if `signed`. The defaults give the blocks of `cv2.HOGDescriptor()`.
    """
    image = as_gray("src", src)
    cell, block = as_within("cell", cell, 1, MAX_CELL), as_within("block", block, 1, MAX_BLOCK)
    bins = as_within("bins", bins, 1, MAX_BINS)
    rows, columns = [max(length // cell - block + 1, 0) for length in image.tensor.shape[:2]]
    values, span = block * block * bins, Span(block * cell + 2, cell, -1)
    return node(
        "hog_descriptor",
        [image.read(span, span)],
        [Write((rows, columns, values), F32)],
        cost=rows * columns * (cell * cell * (0.6 + 0.04 * block * bins) + 0.5 * values),
        cuts=(1, 1),
        cell=cell,
        block=block,
        bins=bins,
        is_signed=as_flag("signed", signed),
        norm=code_of(as_choice("norm", norm, BlockNorm)),
    )[0]


def _as_blocks(name: str, value: object) -> Tensor:
    tensor = as_tensor(name, value, (F32,), prefer=F32)
    if tensor.ndim != 3:
        raise ValueError(
            f"{name} must have shape (block rows, block columns, values); got {tensor.shape}"
        )
    return tensor


def _as_bias(value: object) -> Tensor:
    number = to_float(value) if is_real(value) else value
    tensor = as_tensor("bias", number, (F32,), prefer=F32)
    if tensor.ndim:
        raise ValueError(f"bias must be a number or a 0-d array; got shape {tensor.shape}")
    return tensor


@operation
def hog_detect(
    descriptor: Input,
    weights: Input,
    bias: Input,
    *,
    cell: int = 8,
    threshold: float = 0,
    max_detections: int | None = None,
    out: Output = None,
) -> Points:
    """`(points, scores, total)`: the top-left pixels of the windows that score over `threshold`.

    `weights` is the float32 `(block rows, block columns, values)` of one window, and a score is
    `bias` plus their dot product with the blocks there. `cell` is the descriptor's. The list is in
    raster order, and a limit keeps the strongest. For a detector `w` of OpenCV's default
    descriptor, pass `w[:-1].reshape(7, 15, 36).transpose(1, 0, 2)` and `w[-1]`.
    """
    blocks, window = _as_blocks("descriptor", descriptor), _as_blocks("weights", weights)
    height, width, values = window.shape
    if values != blocks.shape[2] or not window.size:
        raise ValueError(
            f"weights must have at least one block, of the descriptor's {blocks.shape[2]} values;"
            f" got shape {window.shape}"
        )
    cell = as_within("cell", cell, 1, MAX_CELL, varies=True)
    if max(blocks.shape[:2]) * cell > MAX_SIDE:
        raise ValueError(
            f"descriptor has shape {blocks.shape}; the most is {MAX_SIDE // cell} blocks on each"
            f" side for cell={cell}"
        )
    shape = max(blocks.shape[0] - height + 1, 0), max(blocks.shape[1] - width + 1, 0)
    (scores,) = node(
        "hog_scores",
        [Read(blocks, Span(height), Span(width)), Read(window), Read(_as_bias(bias))],
        [Write(shape, F32)],
        cost=math.prod(shape) * window.size * 0.02,
        cuts=(1, 1),
    )
    limit = PointLimit("max_detections", max_detections, scores.size)
    return list_above(scores, as_threshold("threshold", threshold), limit, step=cell)
