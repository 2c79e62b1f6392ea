"""What the filters share: their operands as rows of elements, and the stencil driver's tiles."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pycompute._backends.opencl.families.images import margin_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue, scalar, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import U8, DType
from pycompute._ops.images import CONSTANT
from pycompute._ops.options import code_of
from pycompute._pycompute import to_float32

VECTOR_BYTES = 16
MOST_TILED_CHANNELS = 4
GROUP = (64, 4)  # where any will do


@dataclass(frozen=True)
class Operands:
    """Images have two axes here, and their columns count elements."""

    source: ArrayRef
    outputs: list[ArrayRef]
    channels: int
    size: tuple[int, int]  # of the filter
    image: list[Any]  # the arguments of IMAGE
    window: list[int]  # and of WINDOW
    is_coloured: bool  # its border is a constant pixel in memory

    @property
    def extent(self) -> tuple[int, int]:
        top, bottom, left, right = self.window
        return bottom - top, right - left

    @property
    def types(self) -> dict[str, Define]:
        colours = self.channels * self.is_coloured
        return {"PIXEL": self.source.dtype, "OUT": self.outputs[0].dtype, "COLOURS": colours}

    @property
    def margin(self) -> np.int32:
        return margin_of(self.source)

    @property
    def suits_tiles(self) -> bool:
        is_usual = self.source.dtype.itemsize in (1, 4) and self.channels <= MOST_TILED_CHANNELS
        return is_usual and not self.is_coloured


def _border_pixel(job: Job) -> ArrayRef | ByValue:
    """By value, unless its channels differ or only the device knows them."""
    if job.attributes["border"] != code_of(CONSTANT):
        return scalar(0, job.inputs[0].dtype)
    pixel = job.inputs[-1]
    numbers = pixel.numbers or ()
    is_gray = numbers and all(each == numbers[0] for each in numbers[1:])
    return scalar(numbers[0], pixel.dtype) if is_gray else pixel


def operands_of(job: Job, seen_as: DType | None = None) -> Operands:
    height, width, channels = (*job.inputs[0].shape, 1)[:3]
    source, *outputs = (
        view.laid_out(
            (view.shape[0], view.shape[1] * channels),
            (view.strides[0], view.dtype.itemsize),
            dtype=seen_as,
        )
        for view in (job.inputs[0], *job.outputs)
    )
    outside = _border_pixel(job)
    rows, columns = job.window[:2]
    return Operands(
        source,
        outputs,
        channels,
        (job.attributes["height"], job.attributes["width"]),
        [source, height, width, np.int32(job.attributes["border"]), outside],
        [rows.start, rows.stop, columns.start * channels, columns.stop * channels],
        isinstance(outside, ArrayRef),
    )


class Tiling(NamedTuple):
    lanes: int  # the elements of a row that an item makes
    rows: int  # and how many rows
    across: int  # the items of a group
    down: int
    unrolled: int  # of the rows


def _is_aligned(operands: Operands, tiling: Tiling) -> bool:
    size = tiling.lanes * operands.outputs[0].dtype.itemsize
    return size in (4, 8, 16) and all(view.alignment >= size for view in operands.outputs)


def _realigns(job: Job, operands: Operands, tiling: Tiling) -> bool:
    """Whether items trade results, because a GPU is slow to write vectors in pieces."""
    can_trade = tiling.lanes * operands.outputs[0].dtype.itemsize in (8, 16) and tiling.across > 1
    return not job.on_cpu and can_trade and not _is_aligned(operands, tiling)


def _local_bytes(job: Job, operands: Operands, tiling: Tiling, step: int) -> int:
    """A little more than the kernel declares."""
    (height, width), (lanes, rows, across, down, _) = operands.size, tiling
    elements = across * lanes * step + width * operands.channels
    row_bytes = elements * operands.source.dtype.itemsize + 3 * VECTOR_BYTES
    trades = 2 * VECTOR_BYTES * across * down * _realigns(job, operands, tiling)
    return ((down * rows - 1) * step + height) * row_bytes + trades + 4 * height * width + 64


def _tilings(job: Job, operands: Operands, step: int) -> list[Tiling]:
    """The most promising first."""
    fewest = 4 // operands.source.dtype.itemsize
    full = VECTOR_BYTES // operands.outputs[0].dtype.itemsize
    half = max(full // 2, fewest)
    if job.on_cpu:
        shapes = [(fewest, 16, 32, 1, 1), (full, 16, 32, 1, 1), (fewest, 32, 16, 1, 1)]
    elif max(operands.size) > 7:
        shapes = [(fewest, 16, 64, 2, 4), (half, 8, 32, 4, 2), (fewest, 16, 64, 2, 1)]
    elif step > 1:
        shapes = [(half, 4, 32, 4, 4), (half, 2, 32, 8, 2), (fewest, 8, 64, 2, 2)]
    else:
        wide, tall, narrow = (full, 8, 32, 4, 4), (half, 16, 64, 2, 4), (fewest, 16, 128, 1, 4)
        is_skewed = operands.outputs[0].alignment < 4
        best = wide if fewest == 1 else narrow if is_skewed else tall
        shapes = [best, (full, 4, 32, 4, 4), tall, narrow, wide, (half, 8, 64, 2, 2)]
    unit = math.lcm(fewest, operands.channels if step > 1 else 1)  # a step skips whole pixels
    tilings = (Tiling(max(lanes // unit, 1) * unit, *rest) for lanes, *rest in shapes)
    return [_fitted(job, operands, tiling, step) for tiling in tilings]


def _fitted(job: Job, operands: Operands, tiling: Tiling, step: int) -> Tiling:
    lanes, rows, across, down, unrolled = tiling
    across = min(across, job.max_group, job.device.max_items[0])
    down = min(down, job.max_group // across, job.device.max_items[1])
    while True:
        tiling = Tiling(lanes, rows, across, down, unrolled)
        if _local_bytes(job, operands, tiling, step) <= job.device.local_bytes or across == 1:
            return tiling
        if down > 1:
            down //= 2
        else:
            across //= 2


def rows_for_each_item(job: Job, on_gpus: int) -> int:
    default = 2 if job.on_cpu else on_gpus
    return job.choose("rows", (default,), [(4,), (8,), (16,)])[0]


def _launch_tiled(
    job: Job, file: str, operands: Operands, args: list[Any], step: int, defines: dict[str, Define]
) -> None:
    default, *others = _tilings(job, operands, step)
    tiling = Tiling(*job.choose("tiling", tuple(default), map(tuple, others)))
    realigns = _realigns(job, operands, tiling)
    top, bottom, left, right = operands.window
    items = -(-right // tiling.lanes) - left // tiling.lanes + realigns
    tiles_across = -(-items // (tiling.across - realigns))
    tiles = tiles_across * -(-(bottom - top) // (tiling.rows * tiling.down))
    job.launch(
        file,
        "stencil",
        [*args, operands.margin, np.uint32(tiles_across)],
        (tiles * tiling.across, tiling.down),
        (tiling.across, tiling.down),
        any_group=False,
        IS_TILED=True,
        CHANNELS=operands.channels,
        LANES=tiling.lanes,
        ROWS=tiling.rows,
        ACROSS=tiling.across,
        DOWN=tiling.down,
        REALIGNS=realigns,
        IS_ALIGNED=realigns or (not job.on_cpu and _is_aligned(operands, tiling)),
        UNROLL=0 if job.device.target is GPUTarget.CPU else tiling.unrolled,
        **defines,
    )


def _launch_untiled(
    job: Job, file: str, operands: Operands, args: list[Any], defines: dict[str, Define]
) -> None:
    (rows, columns), each = operands.extent, rows_for_each_item(job, 16)
    grid = (columns, -(-rows // each)), GROUP
    args = [*args, np.int32(operands.channels)]
    job.launch(file, "stencil", args, *grid, any_group=True, IS_TILED=False, ROWS=each, **defines)


def launch_stencil(
    job: Job,
    file: str,
    operands: Operands,
    *,
    taps: ArrayRef | ByValue | None = None,
    divisor: float = 1,
    gain: float = 1,
    step: int = 1,
    **defines: Define,
) -> None:
    """Run the filter that `families/<file>` defines."""
    if isinstance(taps, ArrayRef):
        defines |= {"TAPS": taps.size, "TAPS_ACROSS": taps.shape[1]}
    else:
        defines |= {"TAPS": len(taps.numbers) if taps else 0}
        taps = taps or scalar(0, U8)
    (height, width), outputs = operands.size, operands.outputs
    defines |= {"HEIGHT": height, "WIDTH": width, "STEP": step, "OUTPUTS": len(outputs)}
    defines |= {"TAP": taps.dtype, **operands.types}
    numbers = scalars([divisor, 1 / to_float32(divisor), gain])
    args = [*operands.image, outputs[0], outputs[-1], taps, *numbers, *operands.window]
    if operands.suits_tiles:
        _launch_tiled(job, file, operands, args, step, defines)
    else:
        _launch_untiled(job, file, operands, args, defines)
