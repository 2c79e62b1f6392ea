"""Treating each channel of an image, or of a batch, as a gray image of its own."""

import math
from collections.abc import Callable

from pycompute._graph.tensors import U8, U16, Tensor, as_tensor
from pycompute._ops.batches import IMAGE_AXES, batched
from pycompute._ops.images import Image, as_image
from pycompute._ops.nn.copies import permuted, reshaped
from pycompute._pycompute import for_each_item

LEVEL_TYPES = (U8, U16)


def levels_of(image: Image) -> int:
    return 1 << 8 * image.dtype.itemsize


def for_each_plane(change: Callable[[Image], Tensor], x: object) -> Tensor:
    """`change` gives a plane of the shape that it gets."""

    @batched("x")
    def change_gray(x: object) -> Tensor:
        return change(as_image("x", x, LEVEL_TYPES))

    if not isinstance(x, Tensor) or x.ndim != IMAGE_AXES + 1:
        x = as_image("x", x, LEVEL_TYPES).tensor
    if x.ndim < IMAGE_AXES or x.shape[-1] <= 1:
        return change_gray(x)
    as_tensor("x", x, LEVEL_TYPES)
    *batch, rows, columns, channels = range(x.ndim)
    apart = permuted(x, (*batch, channels, rows, columns))
    planes = reshaped(apart, (math.prod(apart.shape[:-2]), *apart.shape[-2:]))
    changed = reshaped(for_each_item(change_gray, [planes]), apart.shape)
    return permuted(changed, (*batch, rows + 1, columns + 1, rows))
