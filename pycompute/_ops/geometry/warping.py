"""Reading an image at arbitrary points."""

from __future__ import annotations

from collections.abc import Sequence

from pycompute._graph.nodes import SAME, Layout, Read, local
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, F64, DType, Input, Output, Tensor, as_tensor, list_dtypes
from pycompute._ops.batches import batched
from pycompute._ops.geometry.common import (
    Interpolation,
    as_size,
    check_has_pixels,
    check_sides,
    image_node,
)
from pycompute._ops.images import (
    CONSTANT,
    PIXEL_TYPES,
    Image,
    as_border_mode,
    as_border_pixel,
    as_image,
)
from pycompute._ops.options import BorderMode, as_choice, code_of
from pycompute._ops.reals import REAL_TYPES, cast
from pycompute._pycompute import DTYPES

MAX_SIDE = MAX_CHANNELS = 2**20


def _is_bilinear(interpolation: object) -> bool:
    if isinstance(interpolation, str) and interpolation in ("nearest", "bilinear"):
        return interpolation == "bilinear"
    error = ValueError if isinstance(interpolation, str) else TypeError
    raise error(f"interpolation must be one of 'nearest', 'bilinear'; got {interpolation!r}")


def _as_source(src: object, bilinear: bool) -> Image:
    image = as_image("src", src, DTYPES)
    if bilinear and image.dtype not in PIXEL_TYPES:
        if isinstance(src, (list, tuple)):
            return as_image("src", src)
        raise TypeError(
            f"src must be an array of {list_dtypes(PIXEL_TYPES)}; got dtype {image.dtype}."
            " interpolation='nearest' takes any dtype"
        )
    return image


def _sample(
    primitive: str,
    image: Image,
    size: tuple[int, int],
    own_reads: list[Read],
    bilinear: bool,
    border: object,
    border_value: object,
) -> Tensor:
    mode = as_border_mode(as_choice("border", border, BorderMode), border_value)
    check_sides("src", image.height, image.width, MAX_SIDE)
    if image.channels > MAX_CHANNELS:
        raise ValueError(f"src must have at most {MAX_CHANNELS} channels; got {image.channels}")
    if mode is not CONSTANT:
        check_has_pixels(image, size)
    cost = size[0] * size[1] * (0.5 + 0.05 * image.channels * image.dtype.itemsize) * (1 + bilinear)
    reads = [image.read(), *own_reads, Read(as_border_pixel(border_value, image))]
    write = image.result(size=size)
    return image_node(primitive, reads, write, cost, bilinear=int(bilinear), border=code_of(mode))


def _float_type(*tensors: Tensor) -> DType:
    """float32 if that holds all their values."""
    return F32 if all(each.dtype == F32 or each.dtype.itemsize < 4 for each in tensors) else F64


@operation
@batched("src", map_x=2, map_y=2)
def remap(
    src: Input,
    map_x: Input,
    map_y: Input,
    *,
    interpolation: Interpolation | str = "bilinear",
    border: BorderMode | str = "constant",
    border_value: complex | Sequence[complex] | None = None,
    out: Output = None,
) -> Tensor:
    """The image read at (map_x[i, j], map_y[i, j]), for maps of any real dtype.

    Whole coordinates are pixel centres. `nearest` rounds half up, and takes images of any dtype.
    Integers are within 1 of exact. `border_value` is a number or a colour, 0 by default, and only
    for the `constant` border. NaN and infinite coordinates give that value, whatever the border.
    """
    bilinear = _is_bilinear(interpolation)
    image = _as_source(src, bilinear)
    xs, ys = as_tensor("map_x", map_x, REAL_TYPES), as_tensor("map_y", map_y, REAL_TYPES)
    if xs.ndim != 2:
        raise ValueError(f"map_x must have shape (H, W); got {xs.shape}")
    if ys.shape != xs.shape:
        raise ValueError(f"map_y must have the shape of map_x, {xs.shape}; got {ys.shape}")
    dtype = F64 if bilinear and image.dtype == F64 else _float_type(xs, ys)
    reads = [local(Read(cast(each, dtype), SAME, SAME), (0, 1)) for each in (xs, ys)]
    size = xs.shape[0], xs.shape[1]
    return _sample("remap", image, size, reads, bilinear, border, border_value)


def _warp(
    primitive: str,
    src: object,
    matrix: object,
    rows: int,
    shape: object,
    interpolation: object,
    border: object,
    border_value: object,
) -> Tensor:
    bilinear = _is_bilinear(interpolation)
    image, entries = _as_source(src, bilinear), as_tensor("matrix", matrix, REAL_TYPES, prefer=F64)
    if entries.shape != (rows, 3):
        raise ValueError(f"matrix must have shape ({rows}, 3); got {entries.shape}")
    reads = [Read(cast(entries, _float_type(entries)), layout=Layout.ANY)]
    return _sample(primitive, image, as_size(shape), reads, bilinear, border, border_value)


@operation
@batched("src", matrix=2)
def warp_affine(
    src: Input,
    matrix: Input,
    shape: Sequence[int],
    *,
    interpolation: Interpolation | str = "bilinear",
    border: BorderMode | str = "constant",
    border_value: complex | Sequence[complex] | None = None,
    out: Output = None,
) -> Tensor:
    """The image moved by a 2x3 matrix, in a result whose `shape` is (height, width).

    The matrix maps (x, y, 1) of the source to (x, y) of the result, as in OpenCV. One without a
    finite inverse gives `border_value` everywhere. A quarter or half turn is exact, in spite of the
    rounding of its sine and cosine. The options are those of `remap`.
    """
    return _warp("warp_affine", src, matrix, 2, shape, interpolation, border, border_value)


@operation
@batched("src", matrix=2)
def warp_perspective(
    src: Input,
    matrix: Input,
    shape: Sequence[int],
    *,
    interpolation: Interpolation | str = "bilinear",
    border: BorderMode | str = "constant",
    border_value: complex | Sequence[complex] | None = None,
    out: Output = None,
) -> Tensor:
    """As `warp_affine`, with a 3x3 matrix such as `homography` gives.

    The matrix maps (x, y, 1) of the source to a multiple of (x, y, 1) of the result. Pixels at or
    behind the horizon get `border_value`.
    """
    return _warp("warp_perspective", src, matrix, 3, shape, interpolation, border, border_value)
