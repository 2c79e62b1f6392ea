"""What the operations on masks share."""

import math
from collections.abc import Collection

from pycompute._graph.tensors import U8, DType, Shape, as_tensor
from pycompute._ops.images import Image
from pycompute._pycompute import DTYPES

MASK_TYPES = tuple(each for each in DTYPES if each.kind in "biu")
MAX_PIXELS = 2**31 - 1  # int32 holds any label, and the number of any run


def as_plane(name: str, value: object, dtypes: Collection[DType]) -> Image:
    tensor = as_tensor(name, value, dtypes, prefer=U8 if isinstance(value, (list, tuple)) else None)
    if tensor.ndim < 2 or tensor.shape[2:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (H, W) or (H, W, 1); got {tensor.shape}")
    return Image(tensor)


def as_mask(value: object) -> Image:
    mask = as_plane("mask", value, MASK_TYPES)
    if max(mask.height, mask.width) > MAX_PIXELS:  # a box could not hold it
        check_pixel_count(mask.tensor.shape)
    return mask


def check_pixel_count(shape: Shape) -> None:
    """For the back ends that take a mask whole. Under Dask the limit is on each chunk."""
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(f"mask has shape {shape}; the most is {MAX_PIXELS} pixels")
