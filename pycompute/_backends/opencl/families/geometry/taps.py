"""The tables of resizing, with the weights of csrc/image/resize/ to the last bit."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pycompute._graph.tensors import F32, I16, U8, DType
from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.geometry.resizing import RADII

Table: TypeAlias = np.ndarray[Any, Any]

WEIGHT_BITS, MOST_WEIGHT_BITS, SINE_TERMS = 14, 18, 10
POSITIVE = 1 << 20  # so that a conversion rounds down


def _indices(part: slice) -> Table:
    return np.arange(part.start, part.stop, dtype=np.int64)[:, None]


def _whole_weights(i: Table, n: int, m: int, kind: Interpolation) -> tuple[Table, Table, Table]:
    """The first tap, the number of taps, and the running sums of their weights."""
    if kind == "bilinear":
        first, past = np.divmod(np.clip((2 * i + 1) * n - m, 0, 2 * m * (n - 1)), 2 * m)
        count, head, body, total = 1 + (past > 0), 2 * m - past, 2 * m, 2 * m
    else:
        first = i * n // m
        count, head, body, total = -(-(i + 1) * n // m) - first, (first + 1) * m - i * n, m, n
    return first, count, np.minimum(head + np.arange(count.max()) * body, total)


def short_taps(part: slice, n: int, m: int, kind: Interpolation, dtype: DType) -> Table:
    """The table that resize.cl reads, from n to m pixels."""
    i = _indices(part)
    if kind == "nearest":
        return np.asarray((2 * i + 1) * n // (2 * m), np.int32)
    first, count, running = _whole_weights(i, n, m, kind)
    total = running[0, -1]
    if dtype != U8:
        weights = (np.diff(running, prepend=0) / total).astype(F32).view(np.int32)
    else:
        weights = np.diff(((running << WEIGHT_BITS) + total // 2) // total, prepend=0)
    return np.hstack([first, count, weights]).astype(np.int32)


def _bilinear(x: Table) -> Any:
    return 1 - x


def _bicubic(x: Table) -> Any:
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2)


def _lanczos(x: Table) -> Any:
    x = np.maximum(x, 2.0**-40)
    angle, series = np.minimum(x / 3, 1 - x / 3) * math.pi, np.ones_like(x)
    for k in range(SINE_TERMS, 0, -1):
        series = 1 - angle * angle * (1 / (2 * k * (2 * k + 1))) * series
    square = np.square(angle * series)
    return square * (3 - 4 * square) / (x * x)


FILTERS = {"bilinear": _bilinear, "bicubic": _bicubic, "lanczos": _lanczos}


def _filter_weights(
    i: Table, n: int, m: int, kind: Interpolation, antialias: bool
) -> tuple[Table, Table, Table]:
    unit, centre = 2 * (max(n, m) if antialias else m), (2 * i + 1) * n - m
    radius = unit * RADII[kind]
    start = np.maximum((centre - radius) // (2 * m) + 1, 0)
    stop = np.minimum(-(-(centre + radius) // (2 * m)), n)
    is_on_pixel = (centre % unit == 0) & (unit == 2 * m)
    first = np.where(is_on_pixel, centre // unit, start)
    count = np.where(is_on_pixel, 1, stop - start)
    k = np.arange(count.max())
    weights = FILTERS[kind](abs(2 * m * (first + k) - centre) / unit)
    return first, count, np.where(k < count, weights, 0)


class FilterTable(NamedTuple):
    """What resize_filtered.cl reads. Each array has a row for each output pixel."""

    runs: Table  # the first tap, and the number of taps
    weights: Table
    bits: int


def filter_table(
    part: slice, n: int, m: int, kind: Interpolation, antialias: bool, dtype: DType
) -> FilterTable:
    if kind == "area":
        first, count, running = _whole_weights(_indices(part), n, m, kind)
        weights = np.diff(running, prepend=0)
    else:
        first, count, weights = _filter_weights(_indices(part), n, m, kind, antialias)
    running = np.cumsum(weights, axis=1, dtype=float)
    total, widened = running[:, -1:], max(n // m, 1) if antialias else 1
    bits = min(WEIGHT_BITS + widened.bit_length() - 1, MOST_WEIGHT_BITS)
    if dtype == I16:
        rounded = (running * ((1 << bits) / total) + (POSITIVE + 0.5)).astype(np.int32)
        weights = np.diff(rounded, prepend=POSITIVE)
    else:
        weights = weights / total
    return FilterTable(np.hstack([first, count]).astype(np.int32), weights.astype(dtype), bits)
