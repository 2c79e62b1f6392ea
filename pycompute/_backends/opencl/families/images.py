"""Images of the shape (H, W) or (H, W, C), whose rows are dense."""

import math

import numpy as np

from pycompute._backends.opencl.lowering.array_ref import ArrayRef


def channels_of(image: ArrayRef) -> int:
    return math.prod(image.shape[2:])


def as_rows(image: ArrayRef) -> ArrayRef:
    """With the axes (row, element)."""
    shape = image.shape[0], math.prod(image.shape[1:])
    return image.laid_out(shape, (image.strides[0], image.dtype.itemsize))


def margin_of(rows: ArrayRef) -> np.int32:
    """The bytes at each end of a row that `load_words` must keep clear of."""
    return np.int32(3 if rows.alignment < 4 else 0)
