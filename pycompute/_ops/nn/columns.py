"""Images as rows of patches, and back."""

import math
from collections.abc import Iterable, Sequence

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Primitive, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Shape, Tensor, as_integers
from pycompute._ops.nn.common import Geometry, as_nhwc, read_nhwc, write_nhwc


def _patches(geometry: Geometry, shape: Shape) -> Shape:
    return shape[0], *geometry.output_size(shape), math.prod(geometry.size) * shape[3]


def _node(primitive: Primitive, source: Tensor, shape: Shape, geometry: Geometry) -> Tensor:
    cost = 8 * max(source.size, math.prod(shape)) * NANOSECONDS_PER_BYTE
    reads, writes = [read_nhwc(source)], [write_nhwc(shape)]
    return node(primitive, reads, writes, cost=cost, cuts=(1, 1), **geometry.attributes)[0]


@operation
def im2col(
    x: Input,
    size: int | Sequence[int],
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    out: Output = None,
) -> Tensor:
    """The patches of a float32 (N, H, W, C) array, as (N, oh, ow, kh·kw·C). Padding is zeros."""
    images, geometry = as_nhwc("x", x), Geometry(size, stride, padding)
    return _node("im2col", images, _patches(geometry, images.shape), geometry)


@operation
def col2im(
    columns: Input,
    shape: Sequence[int],
    size: int | Sequence[int],
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    out: Output = None,
) -> Tensor:
    """The adjoint of `im2col`: each pixel is the sum of its places in the patches.

    `shape` is the result's (N, H, W, C), or just (H, W).
    """
    patches, geometry = as_nhwc("columns", columns), Geometry(size, stride, padding)
    lengths = as_integers("shape", shape) if isinstance(shape, Iterable) else ()
    if len(lengths) == 2:
        lengths = len(patches), *lengths, patches.shape[3] // math.prod(geometry.size)
    if len(lengths) != 4 or min(lengths) < 0:
        raise ValueError(
            f"shape must be (N, H, W, C) or (H, W), with no negative length; got {shape!r}"
        )
    if patches.shape != (expected := _patches(geometry, lengths)):
        raise ValueError(
            f"columns must have shape (N, oh, ow, kh·kw·C) = {expected} for (N, H, W, C) ="
            f" {lengths}; got {patches.shape}"
        )
    return _node("col2im", patches, lengths, geometry)
