"""Reading an image at arbitrary points."""

from __future__ import annotations

from collections.abc import Sequence

from pycompute._graph.nodes import SAME, Layout, Primitive, Read
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, F64, Input, Output, Tensor, as_tensor
from pycompute._ops.geometry.common import (
    Interpolation,
    as_size,
    check_has_pixels,
    check_sides,
    image_node,
)
from pycompute._ops.images import CONSTANT, Image, as_basic_image, as_border
from pycompute._ops.options import BorderMode, as_choice
from pycompute._pycompute import DTYPES

MAX_SIDE = 2**20
MATRIX_TYPES = (F64, F32, *(dtype for dtype in DTYPES if dtype.kind in "iu"))


def _is_bilinear(interpolation: object) -> bool:
    if isinstance(interpolation, str) and interpolation in ("nearest", "bilinear"):
        return interpolation == "bilinear"
    error = ValueError if isinstance(interpolation, str) else TypeError
    raise error(f"interpolation must be one of 'nearest', 'bilinear'; got {interpolation!r}")


def _sample(
    primitive: Primitive,
    image: Image,
    size: tuple[int, int],
    own_reads: list[Read],
    interpolation: object,
    border: object,
    border_value: object,
) -> Tensor:
    bilinear = _is_bilinear(interpolation)
    mode = as_choice("border", border, BorderMode)
    attributes = as_border(mode, border_value, image.dtype)
    check_sides("src", image.height, image.width, MAX_SIDE)
    if mode is not CONSTANT:
        check_has_pixels(image, size)
    each = (0.5 + 0.05 * image.channels * image.dtype.itemsize) * (1 + bilinear)
    reads, write = [image.read(), *own_reads], image.result(size=size)
    return image_node(
        primitive, reads, write, each * size[0] * size[1], bilinear=int(bilinear), **attributes
    )


@operation
def remap(
    src: Input,
    map_x: Input,
    map_y: Input,
    *,
    interpolation: Interpolation | str = "bilinear",
    border: BorderMode | str = "constant",
    border_value: float | None = None,
    out: Output = None,
) -> Tensor:
    """A uint8 or float32 image read at (map_x[i, j], map_y[i, j]), for float32 maps.

    Whole coordinates are pixel centres, and `nearest` rounds half up. uint8 is within 1 of exact.
    `border_value` is 0 by default, and only for the `constant` border. NaN and infinite coordinates
    give that value, whatever the border. Maps that are both `constant` are packed once.
    """
    image = as_basic_image("src", src)
    xs = as_tensor("map_x", map_x, [F32], prefer=F32)
    ys = as_tensor("map_y", map_y, [F32], prefer=F32)
    if xs.ndim != 2:
        raise ValueError(f"map_x must have shape (H, W); got {xs.shape}")
    if ys.shape != xs.shape:
        raise ValueError(f"map_y must have the shape of map_x, {xs.shape}; got {ys.shape}")
    size, reads = (xs.shape[0], xs.shape[1]), [Read(xs, SAME, SAME), Read(ys, SAME, SAME)]
    return _sample("remap", image, size, reads, interpolation, border, border_value)


@operation
def warp_affine(
    src: Input,
    matrix: Input,
    shape: Sequence[int],
    *,
    interpolation: Interpolation | str = "bilinear",
    border: BorderMode | str = "constant",
    border_value: float | None = None,
    out: Output = None,
) -> Tensor:
    """The image moved by a 2x3 matrix, in a result whose `shape` is (height, width).

    The matrix maps (x, y, 1) of the source to (x, y) of the result, as in OpenCV. One without a
    finite inverse gives `border_value` everywhere. A quarter or half turn is exact, in spite of the
    rounding of its sine and cosine. The options are those of `remap`.
    """
    image = as_basic_image("src", src)
    entries = as_tensor("matrix", matrix, MATRIX_TYPES, prefer=F64)
    if entries.shape != (2, 3):
        raise ValueError(f"matrix must have shape (2, 3); got {entries.shape}")
    reads = [Read(entries, layout=Layout.ANY)]
    return _sample("warp_affine", image, as_size(shape), reads, interpolation, border, border_value)
