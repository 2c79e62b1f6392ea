"""Resize and Upsample, along one axis after another unless our kernel gives the same."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pycompute._graph.tensors import F32, F64
from pycompute._ops.geometry.resizing import MAX_SIDE
from pycompute._ops.geometry.resizing import resize as resize_images
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, Flag, Floats, Ints, translates
from pycompute.onnx._operators.windows import aligned
from pycompute.onnx._types import NUMBERS

Mode: TypeAlias = Literal["nearest", "linear", "cubic"]
Rounding: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
Policy: TypeAlias = Literal["stretch", "not_larger", "not_smaller"]
Transformation: TypeAlias = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]

LONGEST = 1 << 26  # of a resized axis, which has a table
LARGEST_DENOMINATOR = 1 << 12  # of a scale that is taken for a fraction


class Stretch(NamedTuple):
    """What becomes of one axis. `start` and `end` are shares of the source."""

    axis: int
    source: int
    length: int
    scale: float
    start: float = 0
    end: float = 1

    def coordinates(self, transformation: Transformation) -> Array:
        """Where in the source each result lies."""
        index, last = np.arange(self.length, dtype=F64), self.source - 1
        if self.length == 1 and transformation in ("align_corners", "pytorch_half_pixel"):
            return index
        if transformation in ("align_corners", "tf_crop_and_resize"):
            steps, count = (index, self.length - 1) if self.length > 1 else (index + 1, 2)
            return steps * (self.end - self.start) * last / count + self.start * last
        if transformation == "asymmetric":
            return index / self.scale
        centres = (index + 0.5) / self.scale
        if transformation == "half_pixel_symmetric":
            centres += (self.source - self.length / self.scale) / 2
        return centres if transformation == "tf_half_pixel_for_nn" else centres - 0.5


def cubic_weight(distance: np.ndarray, a: float, is_near: bool) -> Array:
    """Keys's filter, for distances up to 1 or from 1 to 2."""
    if is_near:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return a * (distance - 1) * (distance - 2) * (distance - 2)


class Filter(NamedTuple):
    mode: Mode
    rounding: Rounding
    antialias: bool = False
    excludes_outside: bool = False
    cubic_a: float = -0.75

    def nearest(self, coordinates: np.ndarray, source: int) -> Array:
        # A coordinate that is a whole number or a half must not round by the error of a division.
        halves = np.rint(2 * coordinates) / 2
        exact = np.where(abs(coordinates - halves) <= 1e-13 * source, halves, coordinates)
        shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(self.rounding, 0)
        rounded = np.ceil if self.rounding in ("round_prefer_floor", "ceil") else np.floor
        return rounded(exact + shift).clip(0, source - 1).astype(np.int64)

    def taps(self, coordinates: np.ndarray, stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
        """Their places and their weights, as (length, taps)."""
        scale = min(stretch.scale, 1) if self.antialias else 1
        radius = math.ceil((1 if self.mode == "linear" else 2) / scale)
        places = np.floor(coordinates)[:, None] + np.arange(1 - radius, 1 + radius)
        distance = abs(places - coordinates[:, None]) * scale
        if self.mode == "linear":
            weights = np.maximum(1 - distance, 0)
        else:
            far = cubic_weight(np.minimum(distance, 2), self.cubic_a, False)
            weights = np.where(distance <= 1, cubic_weight(distance, self.cubic_a, True), far)
        inside = places.clip(0, stretch.source - 1)
        if self.excludes_outside:
            weights *= places == inside
        totals = weights.sum(1, keepdims=True)
        return inside.astype(np.int64), weights / np.where(totals == 0, 1, totals)

    def name_in_kernel(self, shrinks: bool) -> str | None:
        """Our filters leave out the taps beyond an edge, where a plain line only repeats it."""
        if self.mode == "linear" and (self.excludes_outside or not (self.antialias and shrinks)):
            return "bilinear"
        is_pillows = self.mode == "cubic" and self.excludes_outside and self.cubic_a == -0.5
        return "bicubic" if is_pillows else "nearest" if self.mode == "nearest" else None


def _by_kernel(
    x: Array, stretches: Sequence[Stretch], coordinates: Sequence[np.ndarray], method: Filter
) -> Array:
    """For (N, H, W, C), if only H and W change, and as `pc.resize` would change them."""
    name = method.name_in_kernel(any(each.scale < 1 for each in stretches))
    if name is None or x.ndim != 4 or (x.dtype != F32 and name != "nearest"):
        return None
    shape = list(x.shape)
    for (axis, source, length, scale, *_), found in zip(stretches, coordinates, strict=True):
        centres = (2 * np.arange(length) + 1) * source
        if name == "nearest":
            is_same = np.array_equal(method.nearest(found, source), centres // (2 * length))
        else:
            error = abs(found + 0.5 - centres / (2 * length)).max()
            is_same = error < 1e-6 and math.isclose(scale, length / source, rel_tol=1e-6)
        if axis not in (1, 2) or not is_same:
            return None
        shape[axis] = length
    if max(*shape[1:], *x.shape[1:]) > MAX_SIDE:
        return None
    options: Attributes = {"interpolation": name, "antialias": method.antialias}
    return Symbol.of(resize_images(x.tensor(), shape[1:3], **options))


def _interpolated(x: Array, stretch: Stretch, coordinates: np.ndarray, method: Filter) -> Array:
    axis = stretch.axis
    if method.mode == "nearest":
        return np.take(x, method.nearest(coordinates, stretch.source), axis)
    places, weights = method.taps(coordinates, stretch)
    weights = weights.astype(x.dtype)
    if places.shape[1] > 4:
        return (np.take(x, places, axis) * aligned(weights, axis, x.ndim + 1)).sum(axis + 1)
    first, *others = (
        np.take(x, place.copy(), axis) * aligned(weight.copy(), axis, x.ndim)
        for place, weight in zip(places.T, weights.T, strict=True)
    )
    return sum(others, first)


def _resized(
    x: Array,
    stretches: Sequence[Stretch],
    transformation: Transformation,
    method: Filter,
    fill: float = 0,
) -> Array:
    # The axes that shrink most come first, and then the inner ones, whose runs are the shortest.
    stretches = sorted(stretches, key=lambda each: (each.scale, -each.axis))
    coordinates = [each.coordinates(transformation) for each in stretches]
    crops = transformation == "tf_crop_and_resize"
    if not crops and (result := _by_kernel(x, stretches, coordinates, method)) is not None:
        return result
    dtype = x.dtype
    if dtype.kind != "f" and method.mode != "nearest":
        x = x.astype(F32 if dtype.itemsize <= 2 else F64)
    for stretch, found in zip(stretches, coordinates, strict=True):
        x = _interpolated(x, stretch, found, method)
    for stretch, found in zip(stretches, coordinates, strict=True):
        if crops and (is_outside := (found < 0) | (found > stretch.source - 1)).any():
            x = np.where(aligned(is_outside, stretch.axis, x.ndim), x.dtype.type(fill), x)
    if x.dtype == dtype:
        return x
    return np.clip(np.rint(x), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def _resize(
    x: Array,
    stretches: Sequence[Stretch],
    transformation: Transformation,
    method: Filter,
    fill: float = 0,
) -> Array:
    shape = list(x.shape)
    for each in stretches:
        shape[each.axis] = each.length
    if 0 in shape:
        return as_symbol(np.zeros(shape, x.dtype))
    changes = [each for each in stretches if each[2:] != (each.source, 1, 0, 1)]
    if not changes:
        return x
    if x.ndim < 3 or any(each.axis < 2 for each in changes):
        return _resized(x, changes, transformation, method, fill)
    moved = [each._replace(axis=each.axis - 1) for each in changes]
    result = _resized(np.moveaxis(x, 1, -1), moved, transformation, method, fill)
    return np.moveaxis(result, -1, 1)


def _as_meant(scale: float) -> float:
    """1.7 for the float32 just above it, by which pixel 17 would come from 9.9999997."""
    fraction = float(Fraction(scale).limit_denominator(LARGEST_DENOMINATOR))
    return fraction if np.float32(fraction) == scale else scale


def _stretches(
    x: Array,
    axes: Sequence[int],
    scales: Sequence[float],
    sizes: Sequence[int] = (),
    policy: Policy = "stretch",
) -> list[Stretch]:
    sources = [x.shape[axis] for axis in axes]
    if sorted([len(scales), len(sizes)]) != [0, len(axes)]:
        raise ValueError(
            f"either scales or sizes must be given, for {len(axes)} axes; got {scales} and {sizes}"
        )
    if not all(0 < each < math.inf for each in scales) or min(sizes, default=0) < 0:
        raise ValueError(f"scales must be positive, and sizes not negative; got {scales or sizes}")
    if scales:
        # In float32, as runtimes do, so that 0.7 of 10 is 7.
        sizes = [
            int(np.float32(min(n * k, 2 * LONGEST))) if k != 1 else n
            for n, k in zip(sources, scales, strict=True)
        ]
        scales = list(map(_as_meant, scales))
    else:
        scales = [m / n if n else 1 for n, m in zip(sources, sizes, strict=True)]
        if policy != "stretch":
            scales = [(min if policy == "not_larger" else max)(scales)] * len(axes)
            sizes = [int(scales[0] * n + 0.5) for n in sources]
    if any(m != n and (m > LONGEST or not n) for n, m in zip(sources, sizes, strict=True)):
        raise ValueError(
            f"cannot resize lengths {sources} to {sizes}: an empty axis stays empty, and a new"
            f" length is at most {LONGEST}"
        )
    return list(map(Stretch, axes, sources, sizes, scales))


def _listed(values: np.ndarray | None) -> list[Array]:
    return [] if values is None else values.ravel().tolist()


def _resize_from_corner(x: Array, scales: Sequence[float], mode: Mode) -> Array:
    """Before opset 11. As in runtimes, `nearest` rounds up along an axis that shrinks."""
    stretches = _stretches(x, range(x.ndim), scales)
    x = _resize(x, [e for e in stretches if e.scale < 1], "asymmetric", Filter(mode, "ceil"))
    return _resize(x, [e for e in stretches if e.scale >= 1], "asymmetric", Filter(mode, "floor"))


@translates("Resize", types=NUMBERS, by_value=(1, 2, 3))
def resize(
    x: Array,
    roi: np.ndarray | None = None,
    scales: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    *,
    antialias: Flag = 0,
    axes: Ints = (),
    coordinate_transformation_mode: Transformation = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: Policy = "stretch",
    mode: Mode = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
    opset: int,
) -> Array:
    if opset < 11:  # its second input has the scales
        return _resize_from_corner(x, _listed(roi), mode)
    axes = normalize_axis_tuple(axes or range(x.ndim), x.ndim, "axes")
    stretches = _stretches(x, axes, _listed(scales), _listed(sizes), keep_aspect_ratio_policy)
    if coordinate_transformation_mode == "tf_crop_and_resize":
        ends = _listed(roi)
        if len(ends) != 2 * len(axes) or not all(map(math.isfinite, ends)):
            raise ValueError(f"roi must be {2 * len(axes)} finite numbers; got {ends}")
        stretches = [
            each._replace(start=ends[i], end=ends[len(axes) + i])
            for i, each in enumerate(stretches)
        ]
    method = Filter(mode, nearest_mode, bool(antialias), bool(exclude_outside), cubic_coeff_a)
    return _resize(x, stretches, coordinate_transformation_mode, method, extrapolation_value)


@translates("Upsample", types=NUMBERS, by_value=(1,))
def upsample(
    x: Array,
    given_scales: np.ndarray | None = None,
    *,
    mode: Literal["nearest", "linear"] = "nearest",
    scales: Floats = (),
) -> Array:
    return _resize_from_corner(x, _listed(given_scales) or scales, mode)
