"""8-bit conversions, products and convolutions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.numbers import activation_numbers
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import ByValue, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import F32, I8, I32, I64
from pycompute._ops.nn.quantized_products import INT32_TERMS

FILE = "nn/quantized.cl"
TILE = 4
SURVEY_ITEMS, LEAST_SURVEY_STEPS = 1 << 16, 64


def _flip(view: ArrayRef) -> int:
    return 128 if view.dtype == I8 else 0


def _bias(job: Job, index: int) -> ArrayRef:
    return job.inputs[index] if index < len(job.inputs) else job.table(np.zeros(1, I32))


def _sums(is_wide: bool) -> dict[str, Define]:
    """Without a define, all kernels share one program."""
    return {"SUM": I64} if is_wide else {}


def _clamp(job: Job) -> list[Any]:
    return [job.attributes["activation"], *activation_numbers(job)]


def _for_each_element(job: Job, arrays: Sequence[ArrayRef], *options: Any) -> None:
    out = job.outputs[0]
    for views in in_few_axes([view[job.window] for view in (out, *arrays)], out.ndim, 3):
        size = views[0].shape[::-1]
        group = (256, 1, 1) if size[0] >= 256 else (32, 8, 1)
        job.launch(FILE, job.primitive, [*size[:2], *views, *options], size, group, any_group=True)


def _convert(job: Job, others: Sequence[ArrayRef], *options: int | ByValue) -> None:
    """The `others` lie along the axis of the channels."""
    out = job.outputs[0]
    spread = []
    for view in others:
        step = view.strides[0] if view.size > 1 else 0
        strides = [step * (axis == job.attributes["axis"]) for axis in range(out.ndim)]
        spread.append(view.or_number().laid_out(out.shape, strides))
    _for_each_element(job, [job.inputs[0], *spread], *options)


@launcher("quantize", "dequantize")
def rescale(job: Job) -> None:
    _convert(job, job.inputs[1:], _flip(job.inputs[2]))


@launcher("quantized_add")
def quantized_add(job: Job) -> None:
    terms, parameters = job.inputs[:2], [each.or_number() for each in job.inputs[2:]]
    flips = map(_flip, (job.outputs[0], *terms))
    _for_each_element(
        job, terms, *(each.broadcast_to((1,)) for each in parameters), *flips, *_clamp(job)
    )


@launcher("quantize_down")
def quantize_down(job: Job) -> None:
    names = "multiplier", "shift", "offset", "fixed_point", "min", "max"
    _convert(job, [_bias(job, 1)], *scalars((job.attributes[name] for name in names), I64))


@launcher("quantize_range")
def quantize_range(job: Job) -> None:
    reach = job.scratch((2,), I32)
    job.launch(FILE, "clear_reach", [reach], (2,), (1,))
    for (x,) in in_few_axes(job.inputs, job.inputs[0].ndim, 3):
        items = min(-(-x.size // LEAST_SURVEY_STEPS), SURVEY_ITEMS)
        args = [x, x.shape[2], x.shape[1], x.size, reach]
        job.launch(FILE, "widen_reach", args, (items,), (256,), any_group=True)
    job.launch(FILE, "span_reach", [reach, *job.outputs], (1,), (1,))


@launcher("gemmlowp")
def gemmlowp(job: Job) -> None:
    a, b, a_zero, b_zero = job.inputs
    out, (down, across) = job.outputs[0][job.window], job.window
    rows, columns = out.shape
    args = [out, a[down], b[:, across], rows, a.shape[1], columns, _flip(a), _flip(b)]
    for zero in (a_zero.or_number(), b_zero.or_number().broadcast_to(b.shape[1:])[across]):
        args += [zero, zero.dtype.itemsize, _flip(zero)]
    size = -(-columns // TILE), -(-rows // TILE)
    job.launch(FILE, "gemmlowp", args, size, (32, 4), any_group=True, **_sums(out.dtype == I64))


@launcher("quantized_fully_connected")
def quantized_fully_connected(job: Job) -> None:
    x, weights, *others = job.inputs
    out, attributes, across = job.outputs[0][job.window], job.attributes, job.window[-1]
    weights = weights.transposed() if attributes["transposed"] else weights
    residual = others.pop()[job.window] if attributes["has_residual"] else out
    if not attributes["has_bias"]:
        others.append(others[0])  # which is not read
    vectors = [each.or_number().broadcast_to(weights.shape[:1])[across] for each in others]
    filters = weights[across].broadcast_to((1, out.shape[-1], weights.shape[1]))
    defines = _sums(weights.shape[1] > INT32_TERMS)
    if attributes["activation"]:
        defines["ACTIVATION"] = attributes["activation"]
    for views in in_few_axes([out, x[job.window[:-1]], residual], out.ndim - 1, 1):
        rows, columns = views[0].shape
        args: list[Any] = [
            *(each.broadcast_to((1, *each.shape)) for each in views),
            filters,
            *vectors,
        ]
        args += [each for zero in others[1:4:2] for each in (zero.dtype.itemsize, _flip(zero))]
        args += [rows, x.shape[-1], columns, _flip(x), _flip(weights)]
        args += [attributes["has_bias"] + 2 * attributes["has_residual"], *activation_numbers(job)]
        size = -(-columns // TILE), -(-rows // TILE)
        job.launch(FILE, job.primitive, args, size, (32, 4), any_group=True, **defines)


@launcher("quantized_conv2d")
def quantized_conv2d(job: Job) -> None:
    x, weights, *others = job.inputs[:8]
    out, attributes = job.outputs[0][job.window], job.attributes
    images, height, width, channels = out.shape
    top = job.window[1].start * attributes["stride"][0] - attributes["padding"][0]
    args = [out, x[job.window[0]], weights]
    args += [view.or_number().broadcast_to((channels,)) for view in (*others, _bias(job, 8))]
    lengths = [*map(_flip, args[:3]), *out.shape[1:], *x.shape[1:3], *weights.shape[1:]]
    lengths += [channels // attributes["groups"], top, -attributes["padding"][1]]
    lengths += [*attributes["stride"], *attributes["dilation"]]
    lengths += [int(out.dtype == I32), int(args[-1].dtype == F32), *_clamp(job)]
    size = channels, -(-width // TILE), images * height
    sums = _sums(math.prod(weights.shape[1:]) > INT32_TERMS)
    job.launch(FILE, job.primitive, [*args, *lengths], size, (32, 4, 1), any_group=True, **sums)
