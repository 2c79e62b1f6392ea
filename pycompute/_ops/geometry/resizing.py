"""Changing an image's size."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, WHOLE, Attribute, Read, Span
from pycompute._graph.operation import Operation, operation
from pycompute._graph.tensors import F32, F64, I16, U8, U16, DType, Input, Output, Tensor, capture
from pycompute._ops.batches import batched
from pycompute._ops.geometry.common import (
    Interpolation,
    as_size,
    check_has_pixels,
    check_sides,
    image_node,
)
from pycompute._ops.images import PIXEL_TYPES, Image, as_image
from pycompute._ops.options import as_choice, as_flag, code_of
from pycompute._pycompute import DTYPES, Constant, constant

MAX_SIDE = 2**24
RADII = {"bilinear": 1, "bicubic": 2, "lanczos": 3}

# The most taps on an axis for which each arithmetic is accurate enough.
MOST_SHORT_TAPS, MOST_FIXED_TAPS, MOST_FLOAT32_TAPS = 16, 1024, 64
MOST_SHARED_TAPS = 4096  # of a row; a table takes about 10 bytes for each


class Method:
    """The arithmetic of a `resize` node, which docs/resizing.md describes."""

    SHORT, FIXED, FLOAT32, FLOAT64 = range(4)


class Side(NamedTuple):
    """An axis that goes from `n` to `m` pixels, and where the operands start on it."""

    n: int
    m: int
    source_start: int = 0
    result_start: int = 0

    def span(self, kind: Interpolation, antialias: bool) -> Span:
        common = math.gcd(self.n, self.m)
        n, m = self.n // common, self.m // common
        if kind == "nearest" or n == m:
            size, step, offset, per = 1, 2 * n, n, 2 * m
        elif kind == "area":
            size, step, offset, per = (n + m - 2) // m + 1, n, 0, m
        else:
            width = 2 * RADII[kind] * (max(n, m) if antialias else m)
            size, step, offset, per = -(-width // m), 2 * n, n + m - width, 2 * m
        return Span(size, step, offset + self.result_start * step - self.source_start * per, per)


def _table_owner(*_: object) -> Constant:
    """What a back end packs, such as its table of columns, is kept with a constant input."""
    return constant(np.zeros((), U8))


# Crops differ in size at each call, but soon repeat a width.
_shared_table_owner = functools.lru_cache(512)(_table_owner)


def _method(dtype: DType, is_plain: bool, taps: int) -> int:
    if is_plain and (dtype in (U8, F32) or (dtype in (U16, I16) and taps <= MOST_SHORT_TAPS)):
        return Method.SHORT
    if dtype == U8 and taps <= MOST_FIXED_TAPS:
        return Method.FIXED
    return Method.FLOAT32 if dtype != F64 and taps <= MOST_FLOAT32_TAPS else Method.FLOAT64


def _goes_down_first(down: Side, across: Side, kind: Interpolation) -> bool:
    """For uint8. With negative weights the order shows in what is clipped, so it is Pillow's."""
    if kind == "bilinear":
        return down.n >= down.m
    return down.n - down.m > max(2 * (across.n - across.m), 0)


def _resized(
    image: Image, size: tuple[int, int], down: Side, across: Side, kind: Interpolation, smooth: bool
) -> Tensor:
    (height, width), dtype = size, image.dtype
    antialias = smooth and kind in RADII and (down.n > down.m or across.n > across.m)
    rows = columns = WHOLE
    if height and width:
        rows, columns = down.span(kind, antialias), across.span(kind, antialias)
    reads, write = [image.read(rows, columns)], image.result(size=size)
    moved = min(image.height, height * rows.size) * image.width + height * width
    cost = moved * image.channels * dtype.itemsize * NANOSECONDS_PER_BYTE
    attributes: dict[str, Attribute] = {
        "interpolation": code_of(kind),
        "source_size": (down.n, across.n),
        "result_size": (down.m, across.m),
        "source_start": (down.source_start, across.source_start),
        "result_start": (down.result_start, across.result_start),
    }
    is_plain = kind == "area" or (kind == "bilinear" and not antialias)
    taps = min(rows.size, down.n), min(columns.size, across.n)
    method = (
        Method.SHORT
        if kind == "nearest"
        else _method(dtype, is_plain, max(rows.size, columns.size))
    )
    if method == Method.SHORT and max(rows.size, columns.size) > MOST_SHORT_TAPS:
        return image_node("resize_mean", reads, write, cost + 0.2 * image.tensor.size, **attributes)
    find = _table_owner
    if method == Method.SHORT:
        taps = rows.size, columns.size
        if width * image.channels * columns.size <= MOST_SHARED_TAPS:
            find = _shared_table_owner
    else:
        down_first = method != Method.FIXED or _goes_down_first(down, across, kind)
        attributes.update(antialias=int(antialias), down_first=int(down_first))
    owner = find(across, image.width, width, image.channels, dtype, kind)
    reads.append(Read(capture("a table", owner)))
    return image_node("resize", reads, write, cost, method=method, taps=taps, **attributes)


@operation
@batched("src")
def resize(
    src: Input,
    shape: Sequence[int],
    *,
    interpolation: Interpolation | str = "bilinear",
    antialias: bool = True,
    out: Output = None,
) -> Tensor:
    """An image at the size `shape`, which is (height, width).

    `bilinear`, `bicubic` and `lanczos` are Pillow's filters. With `antialias`, an axis that shrinks
    widens the filter, so that every source pixel counts, and uint8 is within 1 of Pillow. `area` is
    the mean weighted by overlap, also when enlarging. From n to m pixels, `nearest` reads pixel
    (2i + 1)·n // (2m), and takes any dtype.
    """
    kind = as_choice("interpolation", interpolation, Interpolation)
    image = as_image("src", src, DTYPES)
    if kind != "nearest" and image.dtype not in PIXEL_TYPES:
        raise TypeError(
            f"src must be {', '.join(map(str, PIXEL_TYPES[:-1]))} or {PIXEL_TYPES[-1]}, unless"
            f" interpolation is 'nearest'; got {image.dtype}"
        )
    size = height, width = as_size(shape)
    check_sides("src", image.height, image.width, MAX_SIDE)
    check_sides("shape", height, width, MAX_SIDE)
    check_has_pixels(image, size)
    down, across = Side(image.height, height), Side(image.width, width)
    return _resized(image, size, down, across, kind, as_flag("antialias", antialias))


@Operation
@batched("src")
def resize_part(
    src: Input,
    shape: Sequence[int],
    sides: Sequence[Sequence[int]],
    interpolation: str,
    antialias: bool,
    out: Output = None,
) -> Tensor:
    """A part of `resize`'s result, from the part of the source that its two `Side`s span."""
    down, across = (Side(*map(int, each)) for each in sides)
    image, kind = as_image("src", src, DTYPES), Interpolation(interpolation)
    return _resized(image, as_size(shape), down, across, kind, antialias)
