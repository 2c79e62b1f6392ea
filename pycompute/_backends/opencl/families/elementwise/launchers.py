"""Element-wise passes, and copies."""

from collections.abc import Sequence

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.numbers import power_of_two_from
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import ByValue, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import C64, F32, F64, I16, I32, I64, U8, U32, DType, is_normal
from pycompute._pycompute import to_float32

MOVES_BY_CHANNEL, MOVES_BY_PIXEL, DENSE, IS_NUMBER = 1, 2, 4, 8
MOST_CHANNELS = 4
GROUP = 256
NEAREST_EVEN = 3


def moves_of(view: ArrayRef) -> int:
    if view.is_by_value:
        return IS_NUMBER
    (*_, width, channels), (*_, by_pixel, by_channel) = view.shape, view.strides
    size = view.dtype.itemsize
    if (channels == 1 or by_channel == size) and (width == 1 or by_pixel == channels * size):
        return MOVES_BY_CHANNEL | MOVES_BY_PIXEL | DENSE
    return MOVES_BY_CHANNEL * bool(by_channel) | MOVES_BY_PIXEL * bool(by_pixel)


def _as_pixels(views: list[ArrayRef]) -> list[list[ArrayRef]]:
    """Pieces with the axes (planes, rows, pixels, channels)."""
    pieces = list(in_few_axes(views, views[0].ndim, 4))
    out = pieces[0][-1]
    if 1 < out.shape[3] <= MOST_CHANNELS and out.shape[2] > 1 and moves_of(out) & DENSE:
        return pieces
    return [
        [view.with_last_axis() for view in piece] for piece in in_few_axes(views, views[0].ndim, 3)
    ]


def _work_of_an_item(job: Job, piece: Sequence[ArrayRef]) -> tuple[int, int]:
    """The pixels in a pack, and the packs."""
    out = piece[-1]
    if not moves_of(out) & DENSE:
        return 1, 1
    *inputs, size = (view.dtype.itemsize * bool(moves_of(view) & DENSE) for view in piece)
    if job.on_cpu or out.shape[3] > 1:
        default = 16, 1
    else:  # wide stores are best kept to one word of 16 bytes
        default = (16, 4) if size > max(inputs) else (32, 1)
    width, packs = job.choose(
        "work", default, [(32, 1), (16, 2), (16, 4), (16, 1), (32, 2), (8, 2)]
    )
    return max(width // max(*inputs, size), 4 // size, 1), packs


def _map(
    job: Job, function: str, views: list[ArrayRef], numbers: list[ByValue], **defines: Define
) -> None:
    """The last view is the output, and all have one shape. `numbers` are a scale and an offset."""
    if not views[-1].size:
        return
    for piece in _as_pixels(views):
        planes, rows, width, channels = piece[-1].shape
        pixels, packs = _work_of_an_item(job, piece)
        skewed = piece[-1][:, :, :, 0].alignment % (pixels * piece[-1].dtype.itemsize)
        items = -(-(width + (pixels - 1) * bool(skewed)) // (pixels * packs))
        ends_in_words = all(
            view.laid_out(view.shape[:3], view.strides[:3]).alignment >= 4 for view in piece
        )
        across = min(power_of_two_from(items), GROUP) if rows > 1 else GROUP
        if job.on_cpu:  # whose drivers compile again for each size of group
            across = GROUP if items > 64 else 8
        operands: dict[str, Define] = {"B": piece[0].dtype}
        for name, view in zip("ABC", piece[:-1], strict=False):
            operands |= {name: view.dtype, f"{name}_MOVES": moves_of(view)}
        job.launch(
            "elementwise/map.cl",
            "map",
            [*piece, width, rows, planes, 0 if ends_in_words and not skewed else 3, *numbers],
            (items, rows, planes),
            (across, GROUP // across, 1),
            any_group=True,
            FUNCTION=function,
            INPUTS=len(piece) - 1,
            OUT=piece[-1].dtype,
            NUMBER=numbers[0].dtype if len(numbers[0].numbers) == 1 else C64,
            PIXELS=pixels,
            PACKS=packs,
            IS_FLAT=rows == planes == 1 and not job.on_cpu,
            CHANNELS=channels,
            **operands,
            **defines,
        )


def _compute(job: Job, function: str, working: DType, numbers: list[ByValue]) -> None:
    out = job.outputs[0]
    views = [view.or_number().broadcast_to(out.shape)[job.window] for view in (*job.inputs, out)]
    wrap, rounding = job.attributes.get("wrap", False), job.attributes.get("rounding", NEAREST_EVEN)
    _map(job, function, views, numbers, T=working, WRAPS=wrap, ROUNDING=rounding)


def _scale_and_offset(job: Job, dtype: DType) -> list[ByValue]:
    """Adding -0 changes nothing, not even the sign of a zero."""
    return scalars([job.attributes.get("scale", 1), job.attributes.get("offset") or -0.0], dtype)


# Each is a function of functions.cl. They differ in the room that integers need on the way.
PRODUCTS = ("multiply", "multiply_div255", "multiply_shift", "blend")
SUMS = ("add", "subtract", "absdiff", "magnitude_l1", "magnitude_l2")
BOUNDED = (
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"),
    *("threshold", "threshold_sum", "threshold_square", "phase_signed", "phase_unsigned"),
)


def _are_short_integers(job: Job) -> bool:
    return all(each.dtype in (U8, I16) for each in (*job.inputs, *job.outputs))


@launcher(*PRODUCTS, *SUMS, *BOUNDED)
def arithmetic(job: Job) -> None:
    function, own = job.primitive, job.outputs[0].dtype if job.dtype is None else job.dtype
    if function == "multiply" and own == F64 and _are_short_integers(job):
        function, own = "multiply_scaled", I16  # only the scale needs float64
    if own.kind == "f":
        _compute(job, function, own, _scale_and_offset(job, own))
        return
    is_product = function in PRODUCTS
    grows = function not in BOUNDED
    working = I64 if own == I32 and grows else U32 if own.kind == "u" and is_product else I32
    numbers = scalars([job.attributes.get("shift", 0), job.attributes.get("offset", 0)], I64)
    _compute(
        job,
        function,
        working,
        _scale_and_offset(job, F64) if "scale" in job.attributes else numbers,
    )


@launcher("floor")
def floor(job: Job) -> None:
    dtype = job.inputs[0].dtype
    _compute(job, "round_down", dtype, _scale_and_offset(job, dtype))


@launcher("blend_fraction")
def blend_fraction(job: Job) -> None:
    _compute(job, "blend_fraction", F32, _scale_and_offset(job, F32))


@launcher("convert")
def convert(job: Job) -> None:
    """It works in the types that csrc/elementwise/convert.c does."""
    source, target = job.inputs[0].dtype, job.outputs[0].dtype
    scale, offset = job.attributes.get("scale", 1), job.attributes.get("offset", 0)
    wide = _scale_and_offset(job, F64)
    if (scale, offset) == (1, 0):
        working = source if source.kind == "f" else I32
        _compute(job, "convert", working, scalars((1, 0), working))
    elif target != F32 or source == F64 or not is_normal(scale, F32):
        _compute(job, "scale_and_offset", F64, wide)
    elif not offset:
        _compute(job, "scale_and_offset", F32, _scale_and_offset(job, F32))
    elif job.device.has_float64 or not is_normal(offset, F32):
        _compute(job, "scale_and_offset", F64, wide)
    else:
        parts = [ByValue((to_float32(x), x - to_float32(x)), F32) for x in (scale, offset)]
        _compute(job, "scale_and_offset_in_parts", F32, parts)


def copy_view(job: Job, source: ArrayRef, target: ArrayRef) -> None:
    """Copy any dtype between any layouts. The source is broadcast."""
    size = target.dtype.itemsize
    word = min(size, target.dtype.alignment)
    views = [
        view.laid_out(
            (*view.shape, size // word), (*view.strides, word), dtype=np.dtype(f"u{word}")
        )
        for view in (source.broadcast_to(target.shape), target)
    ]
    _map(job, "copy", views, scalars((0, 0), U8), T=views[0].dtype, WRAPS=True, ROUNDING=0)


@launcher("copy")
def copy(job: Job) -> None:
    copy_view(job, job.inputs[0][job.window], job.outputs[0][job.window])
