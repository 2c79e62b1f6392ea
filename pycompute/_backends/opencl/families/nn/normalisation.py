"""Activations and normalisations, and their gradients."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.families.numbers import activation_numbers, power_of_two_from
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import scalar, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32, Shape
from pycompute._pycompute import computed, to_float32

GROUP = 256
LINE_OPS = ("softmax", "l2_normalize", "softmax_gradient")
MOST_PACKS = 8
MOST_BANDS, LEAST_BAND_ROWS = 1024, 16


def _plane_group(job: Job, items: int, rows: int) -> Shape:
    """CPU drivers compile again for each size of group, so they get only one."""
    size = job.group_up_to(GROUP)
    across = min(power_of_two_from(items), size) if rows > 1 else size
    return (min(16, size), 1) if job.on_cpu else (across, size // across)


def _aligned(views: Sequence[ArrayRef]) -> int:
    return int(all(view.alignment >= 16 for view in views))


def _map(job: Job, piece: list[ArrayRef], numbers: list[ArrayRef], each: Shape, *more: Any) -> None:
    """A work-item takes `each` (columns, rows)."""
    planes, rows, width = piece[0].shape
    size = -(-width // each[0]), -(-rows // each[1])
    function = activation_numbers(job)
    job.launch(
        "nn/channelwise.cl",
        job.primitive,
        [*piece, width, rows, _aligned(piece + numbers), *function, *numbers, *more],
        (*size, planes),
        (*_plane_group(job, *size), 1),
        ACTIVATION=job.attributes.get("activation", 0),
    )


def _windowed(job: Job, *views: ArrayRef) -> list[ArrayRef]:
    return [view[job.window] for view in (*views, job.outputs[0])]


@launcher("activation")
def activation(job: Job) -> None:
    views = _windowed(job, job.inputs[0])
    for piece in in_few_axes(views, views[0].ndim, 3):
        if piece[0].shape[2] > 1 and any(view.strides[2] != F32.itemsize for view in piece):
            # A window of one column has lost its contiguous axis.
            columns = [view.with_last_axis(F32.itemsize) for view in piece]
            for part in in_few_axes(columns, 3, 2):
                _map(job, part, [], (8, 1))
        else:
            _map(job, piece, [], (8, 1))


@launcher("prelu")
def prelu(job: Job) -> None:
    x, slopes = job.inputs
    for piece in in_few_axes(_windowed(job, x), x.ndim - 1, 2):
        _map(job, piece, [slopes], (4, 1))


@launcher("batch_norm")
def batch_norm(job: Job) -> None:
    x, mean, variance, *_ = job.inputs
    given = job.attributes["has_gamma"], job.attributes["has_beta"]
    numbers = [mean, variance, job.inputs[3] if given[0] else mean, job.inputs[-1]]
    for piece in in_few_axes(_windowed(job, x), x.ndim - 1, 2):
        _map(job, piece, numbers, (4, 4), *given, scalar(job.attributes["epsilon"]))


def _teams(job: Job, length: int, side_by_side: bool) -> tuple[int, int, int]:
    """The work-items of a line, the lines of a group, and the packs that a work-item keeps."""
    size = job.group_up_to(GROUP)
    if job.on_cpu:
        return 1, min(8, size), 0
    if side_by_side:
        team = min(power_of_two_from(length // 16), 8, size)
        return team, size // team, 0
    packs = -(-length // 4)
    team = max(min(power_of_two_from(packs // 2), 32), power_of_two_from(-(-packs // 4)))
    team = job.group_up_to(team)
    kept = -(-packs // team)
    # The padding of a pack is infinite, and a beta of 0 would make that NaN.
    can_keep = kept <= MOST_PACKS and (
        job.primitive != "softmax" or to_float32(job.attributes["number"]) != 0
    )
    return team, max(size // team, 1), kept if can_keep else 0


@launcher(*LINE_OPS)
def rescale_lines(job: Job) -> None:
    axis, ndim = job.attributes["axis"], job.outputs[0].ndim
    views = [view.moved_last(axis) for view in _windowed(job, job.inputs[0], job.inputs[-1])]
    length, side_by_side = views[0].shape[-1], axis < ndim - 1
    team, teams, packs = _teams(job, length, side_by_side)
    number = (
        computed(math.sqrt, job.attributes["number"])
        if job.primitive == "l2_normalize"
        else job.attributes["number"]
    )
    for piece in in_few_axes(views, ndim - 1, 2):
        planes, lines, _ = piece[0].shape
        aligned = _aligned(piece) * (length % 4 == 0)
        job.launch(
            "nn/lines.cl",
            "rescale_lines",
            [*piece, length, lines, aligned, scalar(number)],
            (-(-lines // teams) * teams * team, planes),
            (teams * team, 1),
            OP=LINE_OPS.index(job.primitive),
            TEAM=team,
            LINES=teams,
            PACKS=packs,
            SIDE_BY_SIDE=side_by_side and team > 1,
        )


@launcher("layer_norm", "rms_norm")
def normalise(job: Job) -> None:
    views, given = _windowed(job, job.inputs[0]), job.attributes
    length, ndim = views[0].shape[-1], views[0].ndim
    team, teams, _ = _teams(job, length, side_by_side=False)
    # What is not given is not read, so any vector stands for it.
    last = job.inputs[-1][(0,) * (job.inputs[-1].ndim - 1)]
    weight = job.inputs[1] if given["has_weight"] else last
    numbers = weight, given["has_weight"], last, given["has_bias"]
    least = scalar(computed(math.sqrt, given["epsilon"]))
    for piece in in_few_axes(views, ndim - 1, 2):
        planes, lines, _ = piece[0].shape
        job.launch(
            "nn/layer.cl",
            "normalise",
            [*piece, *numbers, length, lines, least],
            (-(-lines // teams) * teams * team, planes),
            (teams * team, 1),
            CENTRES=job.primitive == "layer_norm",
            TEAM=team,
            LINES=teams,
            SIDE_BY_SIDE=False,
        )


@launcher("local_response_norm")
def local_response_norm(job: Job) -> None:
    x, out, attributes = job.inputs[0][job.window[0]], job.outputs[0][job.window], job.attributes
    images, rows, width, channels = out.shape
    reach = *attributes["before"], *attributes["after"]
    numbers = scalars([attributes["scale"], attributes["beta"], attributes["bias"]])
    job.launch(
        "nn/response.cl",
        job.primitive,
        [x, out, *x.shape[1:], job.window[1].start, rows, *reach, *numbers],
        (width * channels, rows, images),
        (*_plane_group(job, width * channels, rows), 1),
    )


@contextmanager
def _as_matrix(job: Job, view: ArrayRef, *, is_written: bool = False) -> Iterator[ArrayRef]:
    """All rows evenly spaced, by way of a copy where they are not."""
    shape = math.prod(view.shape[:-1]), view.shape[-1]
    pieces = in_few_axes([view], view.ndim - 1, 1)
    first = next(pieces, None)
    if first and first[0].shape == shape:
        yield first[0]
        return
    dense = job.scratch(view.shape, F32)
    if not is_written:
        copy_view(job, view, dense)
    yield dense.laid_out(shape, (shape[1] * F32.itemsize, F32.itemsize))
    if is_written:
        copy_view(job, dense, view)


@launcher("activation_gradient", "batch_norm_gradient")
def channel_gradients(job: Job) -> None:
    (out, *totals), numbers = job.outputs, job.inputs[2:]
    rows, channels = math.prod(out.shape[:-1]), out.shape[-1]
    band_rows = max(-(-rows // MOST_BANDS), LEAST_BAND_ROWS)
    bands = -(-rows // band_rows)
    sums = [job.scratch((bands, 2 * channels), F32) for _ in totals]
    half_means = [job.scratch((channels,), F32) for _ in totals]
    number = scalar(job.attributes["number"])

    def optional(name: str) -> tuple[ArrayRef, int]:
        """The last of the inputs that are left, or any array in its place."""
        is_given = int(job.attributes[f"has_{name}"])
        return numbers.pop() if is_given else totals[0], is_given

    slopes, shift, gamma = map(optional, ("slopes", "shift", "gamma"))
    function = *shift, *slopes, *activation_numbers(job)

    def run(name: str, height: int, *args: Any) -> None:
        group = _plane_group(job, channels, height)
        file = "nn/channel_gradients.cl"
        job.launch(
            file, name, args, (channels, height), group, ACTIVATION=job.attributes["activation"]
        )

    def add_bands() -> None:
        for views in zip(sums, totals, half_means, strict=True):
            run("add_bands", 1, *views, channels, bands, rows)

    with (
        _as_matrix(job, job.inputs[0]) as gradient,
        _as_matrix(job, job.inputs[1]) as x,
        _as_matrix(job, out, is_written=True) as result,
    ):
        band = gradient, x, channels, rows, band_rows
        if job.primitive == "activation_gradient":
            run("chain", bands, *band, result, *sums, number, *function)
            add_bands()
        else:
            moments = *band, *numbers, number, *gamma, *function
            run("sum_moments", bands, *moments, *sums)
            add_bands()
            run("remove_moments", bands, *moments, result, *half_means)
