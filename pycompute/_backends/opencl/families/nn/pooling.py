"""Layers that treat each channel by itself: pooling, depthwise convolution and patches."""

import math
from collections.abc import Sequence
from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.numbers import activation_numbers
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import U8
from pycompute._ops.nn.pooling import PoolKind
from pycompute._ops.options import code_of

MAX, SHORT_SUM = code_of(PoolKind.MAX), 1024


def _geometry(job: Job) -> list[int]:
    return [n for name in ("size", "stride", "padding", "dilation") for n in job.attributes[name]]


def _for_each_pack(
    job: Job, file: str, vectors: Sequence[ArrayRef], args: Sequence[Any], **defines: Define
) -> None:
    """Launch as nn/channels.cl expects. `vectors` are read along their channels."""
    out = job.outputs[0][job.window]
    images, rows, width, channels = out.shape
    pack = 4 * out.dtype.itemsize
    is_aligned = all(each.alignment >= pack and each.shape[-1] % 4 == 0 for each in (out, *vectors))
    lanes = 4 if is_aligned else 1
    packs = channels // lanes
    job.launch(
        f"nn/{file}.cl",
        job.primitive,
        [out, width, packs, rows, images, job.window[1].start, *vectors, *args],
        (width * packs, rows, images),
        (64, 4, 1) if rows > 2 else (64, 1, 1),
        any_group=True,
        T=out.dtype,
        LANES=lanes,
        **defines,
    )


@launcher("pool")
def pool(job: Job) -> None:
    x, kind = job.inputs[0][job.window[0]], job.attributes["kind"]
    _for_each_pack(
        job,
        "pool",
        [x],
        [*x.shape[1:3], *_geometry(job), int(job.attributes["exclude_padding"])],
        KIND=kind,
        IS_EXACT_MEAN=kind != MAX and x.dtype == U8,
        IS_LONG_SUM=kind != MAX and math.prod(job.attributes["size"]) > SHORT_SUM,
    )


@launcher("roi_pool")
def roi_pool(job: Job) -> None:
    x, boxes = job.inputs
    scale = scalar(job.attributes["spatial_scale"])
    args = [boxes[job.window[0]], *x.shape[:3], job.outputs[0].shape[1], scale]
    _for_each_pack(job, "pool", [x], args, KIND=MAX, IS_EXACT_MEAN=False, IS_LONG_SUM=False)


@launcher("depthwise_conv2d")
def depthwise_conv2d(job: Job) -> None:
    (x, weights, *addends), window = job.inputs, job.window
    has_bias, has_residual = (int(job.attributes[name]) for name in ("has_bias", "has_residual"))
    bias = addends[0] if has_bias else weights[0, 0]
    vectors = [x[window[0]], weights, bias, addends[-1][window] if has_residual else x]
    args = [*x.shape[1:3], *_geometry(job), window[2].start, has_bias, has_residual]
    args += activation_numbers(job)
    _for_each_pack(job, "depthwise", vectors, args, ACTIVATION=job.attributes["activation"])


@launcher("im2col", "col2im")
def columns(job: Job) -> None:
    source = job.inputs[0][job.window[0]]
    channels = min(source.shape[3], job.outputs[0].shape[3])
    _for_each_pack(job, "columns", [source], [*source.shape[1:3], channels, *_geometry(job)])
