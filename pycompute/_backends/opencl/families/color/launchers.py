"""Colour conversion, and moving channels between planes."""

from collections.abc import Sequence

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.families.images import channels_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import U8
from pycompute._ops.color.planes import MAX_PLANES, Plane, Storage

TARGET_PLANES = 3
NUMBERS = 12
ACROSS = 32
STAGING_SLACK = 96  # the most bytes by which a row of work-items rounds up its local memory


def _planes(job: Job) -> tuple[list[Plane], list[Plane]]:
    """The source's and the target's."""
    entries = list(map(Plane, *(job.attributes[name] for name in Plane._fields)))
    return entries[: job.attributes["planes"][0]], entries[MAX_PLANES:]


def _in_row_pairs(plane: Plane, operands: Sequence[ArrayRef], left: int) -> ArrayRef:
    """The axes (pair of rows, row, byte), since two half-rows need not be evenly spaced."""
    view = operands[plane.operand]
    stride = view.strides[0]
    if plane.storage == Storage.HALF_ROWS:
        half, (row, odd) = view.shape[1] // 2, divmod(plane.first, 2)
        start, strides = row * stride + odd * half, (stride, stride - half if odd else half)
    else:
        step = view.strides[plane.storage == Storage.LAYER]
        start, strides = plane.first * stride, (2 * step, step)
    moved = start + left * plane.pair_bytes // 2
    return view.laid_out((2, 2, 2), (*strides, 1), moved=moved, dtype=U8)


def _block_shape(job: Job, target: Sequence[Plane], rows: int) -> tuple[int, int, int]:
    """The pixels across of a work-item, and the work-items across and down of a group."""
    (width,) = job.choose("bytes", (8 if job.on_cpu else 16,), [(8,), (16,), (32,)])
    pixels, across = width // job.outputs[0].dtype.itemsize, min(ACROSS, job.max_group)
    staged = sum(each.pair_bytes * pixels // 2 * (rows >> each.halved) for each in target)
    (down,) = job.choose("rows", (4,), [(2,), (8,), (1,)])
    fitting = job.device.local_bytes // (staged * across + STAGING_SLACK)
    return pixels, across, min(down, fitting, job.max_group // across)


def _walk_planes(job: Job, file: str, numbers: Sequence[int] = (), **defines: Define) -> None:
    source, target = _planes(job)
    if target[-1].halved:
        lines, columns = slice(0, job.attributes["height"]), slice(0, job.attributes["width"])
    else:
        lines, columns = job.window[target[0].storage == Storage.LAYER :][:2]
    width = columns.stop - columns.start
    views: list[ArrayRef] = []
    for side, planes, operands, count in (
        ("IN", source, job.inputs, MAX_PLANES),
        ("OUT", target, job.outputs, TARGET_PLANES),
    ):
        defines[f"{side}_HALVED"] = planes[-1].halved
        for index, plane in enumerate([*planes, *[Plane(0)] * (count - len(planes))]):
            defines[f"{side}{index}"] = plane.pair_bytes
            views.append(_in_row_pairs(plane, operands, columns.start))
    rows = 2 if source[-1].halved or target[-1].halved else 1
    pixels, across, down = _block_shape(job, target, rows)
    filled = np.array([*numbers, *[0] * (NUMBERS - len(numbers))], np.int32)
    job.launch(
        f"color/{file}.cl",
        "walk_planes",
        [*views, width, lines.start, lines.stop, *filled],
        (-(-width // pixels), -(-lines.stop // rows) - lines.start // rows),
        (across, down),
        any_group=False,
        PIXELS=pixels,
        ODD=rows == 2 and width % 2,
        ACROSS=across,
        DOWN=down,
        **defines,
    )


@launcher("color_convert")
def convert(job: Job) -> None:
    (source, target), swapped = job.attributes["arrangements"], job.attributes["swapped"]
    _walk_planes(
        job,
        "convert",
        [*job.attributes["weights"], *job.attributes["biases"]],
        FROM=source,
        TO=target,
        FROM_SWAPPED=swapped[0],
        TO_SWAPPED=swapped[1],
    )


@launcher("color_gray")
def gray(job: Job) -> None:
    """The CPU's factored weights, multiplied out."""
    (a, b, c, d), (first, last) = job.attributes["inner"], job.attributes["outer"]
    _walk_planes(job, "gray", [first * a, first * b + last * d, last * c])


@launcher("channel_extract", "channel_combine")
def channels(job: Job) -> None:
    _walk_planes(
        job,
        "channels",
        ITEM_SIZE=job.outputs[0].dtype.itemsize,
        CHANNELS=job.attributes["channels"],
        CHANNEL=job.attributes["channel"],
    )


@launcher("color_reorder")
def reorder(job: Job) -> None:
    (source, target), dtype = job.attributes["channels"], job.outputs[0].dtype
    alpha = np.array([job.attributes["white"], 0], dtype).view(np.int32).tolist()
    swaps = job.attributes["swaps"]
    _walk_planes(
        job, "reorder", alpha, ITEM_SIZE=dtype.itemsize, FROM=source, TO=target, SWAPS=swaps
    )


@launcher("color_hsv")
def hsv(job: Job) -> None:
    defines = {name.upper(): job.attributes[name] for name in ("channels", "swapped", "decodes")}
    _walk_planes(job, "hsv", (), **defines)


def _channel_of(image: ArrayRef, channel: int | slice) -> ArrayRef:
    return (image if image.ndim == 3 else image.with_last_axis())[:, :, channel]


@launcher("channel_pick")
def pick(job: Job) -> None:
    source = _channel_of(job.inputs[0], job.attributes["channel"])
    copy_view(job, source[job.window], job.outputs[0][job.window])


@launcher("channel_stack")
def stack(job: Job) -> None:
    box, first = job.window[:2], 0
    for part in job.inputs:
        own = slice(first, first := first + channels_of(part))
        copy_view(job, _channel_of(part, slice(None))[box], _channel_of(job.outputs[0], own)[box])


def _colors(job: Job, side: int, operands: Sequence[ArrayRef]) -> list[ArrayRef]:
    """Four arrays of one channel each, with red first. Those that are lacking repeat the last."""
    planes, count = _planes(job)[side], job.attributes["channels"][side]
    arrays = [operands[each.operand] for each in planes]
    if planes[0].storage == Storage.LAYER:
        arrays = [arrays[0][each.first] for each in planes]
    elif len(planes) == 1:
        arrays = [_channel_of(arrays[0], channel) for channel in range(count)]
    if job.attributes["swapped"][side]:
        arrays[:3] = arrays[2::-1]
    return (arrays + arrays[-1:] * MAX_PLANES)[:MAX_PLANES]


@launcher("color_model")
def model(job: Job) -> None:
    assert job.dtype is not None
    box = job.window[_planes(job)[1][0].storage == Storage.LAYER :][:2]
    views = [each[box] for each in _colors(job, 0, job.inputs)[:3] + _colors(job, 1, job.outputs)]
    white = job.attributes["white"]
    maps = [ByValue(job.attributes[name], job.dtype) for name in ("outer", "inner")]
    job.launch(
        "color/models.cl",
        "convert_pixels",
        [*views, *views[0].shape, *scalars([white, 1 / white], job.dtype), *maps],
        views[0].shape[::-1],
        (64, 4),
        any_group=True,
        PIXEL=views[0].dtype,
        REAL=job.dtype,
        FORMULA=job.attributes["formula"],
        RESULTS=job.attributes["channels"][1],
    )
