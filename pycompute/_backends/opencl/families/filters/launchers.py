"""Filters. Small and middling windows have drivers, and other kernels take any size."""

import math
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.filters.bands import launch_bands, suits_bands
from pycompute._backends.opencl.families.filters.byte_bands import (
    launch_byte_bands,
    suits_byte_bands,
)
from pycompute._backends.opencl.families.filters.stencil import (
    GROUP,
    Operands,
    launch_stencil,
    operands_of,
    rows_for_each_item,
)
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue, scalar, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import F16, F32, F64, I16, I32, I64, U8, DType
from pycompute._pycompute import array_of, computed, to_float
from pycompute._rewrites.gradients import MERGED

LARGEST_AREA_IN_INT32 = 2**14  # of 16-bit pixels
LONGEST_TILED = 15
MOST_TILED_TAPS = 169  # which are kept in registers
MOST_TILED_TAPS_WIDENED = 121  # beside the sums of four bytes, as floats
EXACT_IN_FLOATS = 2**22  # sums and divisors below this, as `fits_floats` has it
LARGEST_LONG_DIVISOR = 2.0**62
STANDBY_ROWS = 8  # of items, in a launch that will most likely find nothing to do

# Taps from the centre outwards.
BINOMIALS = {3: [2, 1], 5: [6, 4, 1]}
GRADIENTS = {
    "derivative": ((1, 0, 0, 0), (0, 1, 0, 0)),
    "scharr": ((10, 3, 0, 0), (0, 1, 0, 0)),
    "sobel3": ((2, 1, 0, 0), (0, 1, 0, 0)),
    "sobel5": ((6, 4, 1, 0), (0, 2, 1, 0)),
    "sobel7": ((20, 15, 6, 1), (0, 5, 4, 1)),
}
GRADIENT_AND_READER = {primitive: parts for parts, primitive in MERGED.items()}


def _is_small(job: Job, operands: Operands) -> bool:
    """Each small size is a program of its own, which only pays on a CPU for the smallest."""
    return max(operands.size) <= (5 if job.on_cpu else LONGEST_TILED)


def _float_type(operands: Operands) -> DType:
    return F64 if operands.source.dtype == F64 else F32


def _working_type(operands: Operands) -> DType:
    if operands.source.dtype.kind == "f":
        return _float_type(operands)
    fits = operands.source.dtype == U8 or math.prod(operands.size) <= LARGEST_AREA_IN_INT32
    return I32 if fits else I64


def _fold_in_two_passes(
    job: Job, operands: Operands, taps: ArrayRef | None, fold: str, value: DType
) -> None:
    (rows, columns), each = operands.extent, rows_for_each_item(job, 4)
    folded = rows + operands.size[0] - 1
    folds = job.scratch((folded + each, -(-columns // 32) * 32), I16 if fold == "Q15" else value)
    taps = taps or folds[0]
    sides = [np.int32(side) for side in operands.size]
    defines: dict[str, Define] = {"FOLD": fold, "VALUE": value, "ROWS": each, **operands.types}
    defines |= {"KEPT": folds.dtype, "TAP": taps.dtype}
    passes: list[tuple[str, list[Any], int]] = [
        ("fold_rows", [*operands.image, folds, taps, *sides, np.int32(operands.channels)], folded),
        ("fold_columns", [folds, *operands.outputs, taps, *sides], rows),
    ]
    for name, args, count in passes:
        job.launch(
            "filters/separable_large.cl",
            name,
            [*args, *operands.window],
            (columns, -(-count // each)),
            GROUP,
            any_group=True,
            **defines,
        )


def _fold(
    job: Job, operands: Operands, fold: str, taps: ByValue | None = None, step: int = 1
) -> None:
    value = _float_type(operands) if fold == "WEIGHTED" else _working_type(operands)
    if _is_small(job, operands):
        launch_stencil(
            job, "filters/separable.cl", operands, taps=taps, step=step, FOLD=fold, VALUE=value
        )
    elif suits_bands(job, operands):
        launch_bands(job, "filters/separable_bands.cl", operands, taps, FOLD=fold, VALUE=value)
    else:
        table = None if taps is None else job.table_of(taps.numbers, taps.dtype)
        _fold_in_two_passes(job, operands, table, fold, value)


@launcher("gaussian")
def gaussian(job: Job) -> None:
    taps = ByValue(sum((each.numbers or () for each in job.inputs[1:3]), ()), job.inputs[1].dtype)
    operands = operands_of(job)
    others = "tiling" if _is_small(job, operands) else "rows"
    if taps.dtype == I16 and suits_byte_bands(job, operands, unless_tuned=others):
        launch_byte_bands(job, operands, taps)
    else:
        _fold(job, operands, "Q15" if taps.dtype == I16 else "WEIGHTED", taps)


@launcher("binomial", "pyramid")
def binomial(job: Job) -> None:
    operands, step = operands_of(job), 2 if job.primitive == "pyramid" else 1
    taps = tuple(BINOMIALS[operands.size[0]] * 2)
    if operands.source.dtype.kind != "f":
        _fold(job, operands, "BINOMIAL", ByValue(taps, I32), step)
    else:
        weights = ByValue(tuple(tap / 16 for tap in taps), _float_type(operands))
        _fold(job, operands, "WEIGHTED", weights, step)


@launcher("box")
def box(job: Job) -> None:
    _fold(job, operands_of(job), "MEAN")


@launcher(*GRADIENTS, *GRADIENT_AND_READER)
def gradient(job: Job) -> None:
    operands = operands_of(job)
    own, reader = GRADIENT_AND_READER.get(job.primitive, (job.primitive, None))
    defines: dict[str, Any] = {
        f"{name}{distance}": tap
        for name, half in zip(("SMOOTH", "DIFFER"), GRADIENTS[own], strict=True)
        for distance, tap in enumerate(half)
    }
    if reader:
        defines["READER"] = reader
    # No 3x3 gradient of bytes has a square near the end of int32.
    level = scalar(min(job.attributes.get("offset", 0), 2**31 - 1), I32)
    taps = level if "offset" in job.attributes else None
    launch_stencil(
        job, "filters/gradient.cl", operands, taps=taps, VALUE=_working_type(operands), **defines
    )


def _may_overflow_floats(taps: ArrayRef, pixels: DType) -> bool:
    """The values of taps on the device are known only to the kernels."""
    largest = (1 << 8 * pixels.itemsize) - 1
    if taps.values is not None:
        return bool(largest * np.abs(taps.values.astype(F64)).sum() >= EXACT_IN_FLOATS)
    return largest * taps.size * (1 << 8 * taps.dtype.itemsize) >= EXACT_IN_FLOATS


def _fit_signed_bytes(taps: ArrayRef) -> bool:
    if taps.values is None:
        return bool(np.can_cast(taps.dtype, np.int8))
    return bool(taps.values.min() >= -128 and taps.values.max() <= 127)


def _wide_type(job: Job, divisor: float) -> DType:
    suits_longs = divisor.is_integer() and abs(divisor) < LARGEST_LONG_DIVISOR
    return I64 if suits_longs and not job.device.has_float64 else F64


def _is_moderate(magnitude: float) -> bool:
    """Whether it and its reciprocal are far from the ends of float32."""
    return 2**-60 < magnitude < 2.0**60


def _suits_floats(taps: ArrayRef, divisor: float) -> bool:
    """As `choose_lanes` in csrc/image/filters/filter2d.c, as far as the taps are known here."""
    largest = 0 if taps.values is None else 255 * float(np.abs(taps.values.astype(F64)).sum())
    return _is_moderate(abs(divisor)) and (largest == 0 or _is_moderate(largest))


def _gain_for(divisor: float) -> float:
    """The power of two that brings it to a magnitude from 1 to 2."""
    return 2.0 ** (1 - math.frexp(divisor)[1])


@launcher("filter2d")
def filter2d(job: Job) -> None:
    operands, taps, divisor = operands_of(job), job.inputs[1], to_float(job.attributes["divisor"])
    pixels = operands.source.dtype
    is_exact = pixels.kind != "f" and taps.dtype.kind != "f"
    may_overflow = is_exact and _may_overflow_floats(taps, pixels)
    needs_wide = is_exact and not (divisor.is_integer() and abs(divisor) < EXACT_IN_FLOATS)
    needs_doubles = pixels == F64 or (
        not is_exact and job.device.has_float64 and not _suits_floats(taps, divisor)
    )
    if taps.values is not None and not (is_exact or needs_doubles):
        taps = job.table(array_of(taps.values.astype(F64), F32))  # so they need no float64
    gain = 1.0
    if pixels.kind == "f" and _is_moderate(abs(divisor)) and abs(divisor) < 1:
        # Under a small divisor, products could underflow where their quotient does not.
        gain = computed(_gain_for, divisor)
        divisor *= gain
    defines: dict[str, Any] = {"ROUNDING": job.attributes["rounding"], "DIVIDES": divisor != 1}
    is_plain = not (needs_wide or needs_doubles) and _is_moderate(abs(divisor))
    lanes = I32 if is_exact and pixels == U8 and job.ptx.dp4a and _fit_signed_bytes(taps) else F32
    most = MOST_TILED_TAPS_WIDENED if (pixels, lanes) == (U8, F32) else MOST_TILED_TAPS
    # The stencil driver leaves taps of 0 to its repair, which float16 lacks.
    is_small = is_plain and pixels != F16 and _is_small(job, operands) and taps.size <= most
    if is_small:
        tiled = {"VALUE": lanes, "SUM": F32, "MAY_OVERFLOW": may_overflow, **defines}
        launch_stencil(
            job, "filters/correlation.cl", operands, taps=taps, divisor=divisor, gain=gain, **tiled
        )
        if not may_overflow:
            return
    value = (
        _wide_type(job, divisor) if may_overflow or needs_wide else F64 if needs_doubles else F32
    )
    (rows, columns), each = operands.extent, rows_for_each_item(job, 8)
    numbers = [
        *map(np.int32, (*operands.size, operands.channels)),
        *scalars([divisor, gain], value),
    ]
    job.launch(
        "filters/correlation_large.cl",
        "correlate",
        [*operands.image, *operands.outputs, taps, *numbers, np.int32(is_small), *operands.window],
        (columns, min(-(-rows // each), STANDBY_ROWS if is_small else rows)),
        GROUP,
        any_group=True,
        SUM=value,
        TAP=taps.dtype,
        ROWS=each,
        **operands.types,
        **defines,
    )
