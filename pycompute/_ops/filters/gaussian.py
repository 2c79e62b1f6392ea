"""Gaussian blurs and pyramids."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pycompute._graph.nodes import Attribute, typed
from pycompute._ops.images import Image, as_border, as_image
from pycompute._graph.operation import operation
from pycompute._ops.options import as_finite, as_within
from pycompute._graph.tensors import F32, I16, U8, DType, Input, Output, Tensor, literal
from pycompute._ops.filters.stencil import MAX_SIZE, apply_stencil, as_size

MAX_LEVELS = 64
LARGEST_IN_INT16 = 31  # the size up to which int16 lanes stay within half a level

# What OpenCV uses when it is given no sigma, from the centre outwards.
FIXED_TAPS = {1: [1], 3: [2, 1], 5: [6, 4, 1], 7: [18, 14, 7, 2], 9: [60, 51, 30, 13, 4]}


def _half_taps(size: int, sigma: float | None) -> NDArray[np.float64]:
    if sigma is None and size in FIXED_TAPS:
        taps = np.array(FIXED_TAPS[size], np.float64)
    else:
        spread = max(sigma or 0.15 * size + 0.35, 1e-3)
        taps = np.exp(-0.5 * (np.arange(size // 2 + 1) / spread) ** 2)
    taps /= 2 * taps.sum() - taps[0]
    return taps


def _taps(size: int, sigma: float | None, lanes: DType) -> Tensor:
    taps = _half_taps(size, sigma)
    if lanes == I16:
        taps = np.rint(taps * 2**15)
        taps[0] = min(2**15 - 2 * taps[1:].sum(), 2**15 - 1)
    return literal("taps", taps, lanes)


def _without_zeros(size: int, sigma: float | None) -> int:
    """Taps that are 0 in float32 would turn an infinite pixel into NaN."""
    return 2 * int(np.count_nonzero(_half_taps(size, sigma).astype(F32))) - 1


def _size_for(sigma: float, dtype: DType) -> int:
    size = round(min(sigma, MAX_SIZE) * (6 if dtype == U8 else 8) + 1) | 1
    if size > MAX_SIZE:
        raise ValueError(f"sigma {sigma} needs more than the limit of {MAX_SIZE} taps; give a size")
    return size


@operation
def gaussian_blur(
    src: Input,
    *,
    size: int | tuple[int, int] | None = None,
    sigma: float | None = None,
    border: str | None = None,
    border_value: float | None = None,
    out: Output = None,
) -> Tensor:
    """Blur a uint8 or float32 image with `cv2.getGaussianKernel`'s taps.

    `size` is odd, or (height, width). No size means 5, or with a sigma the size that OpenCV picks.
    For uint8, sizes 3 and 5 without a sigma are exact, with ties rounded up; the others are within
    1 of exact.
    """
    image = as_image("src", src)
    params = as_border(border, border_value, image.dtype)
    spread = None if sigma is None else as_finite("sigma", sigma, positive=True)
    if size is None:
        size = 5 if spread is None else _size_for(spread, image.dtype)
    sides = as_size(size)
    if image.dtype == U8 and spread is None and sides in ((3, 3), (5, 5)):
        return apply_stencil(typed(f"gaussian{sides[0]}", U8), image, sides, params)[0]
    if image.dtype == F32:
        sides = _without_zeros(sides[0], spread), _without_zeros(sides[1], spread)
    lanes = I16 if image.dtype == U8 and max(sides) <= LARGEST_IN_INT16 else F32
    kernel = "gaussian_wide" if (image.dtype, lanes) == (U8, F32) else "gaussian"
    taps = [_taps(side, spread, lanes) for side in sides]
    return apply_stencil(typed(kernel, image.dtype), image, sides, params, taps=taps)[0]


def _halve(image: Image, params: dict[str, Attribute]) -> Tensor:
    kernel = "pyramid_gray" if image.channels == 1 else "pyramid"
    return apply_stencil(typed(kernel, image.dtype), image, (5, 5), params, step=2, work=6)[0]


@operation
def pyramid_down(
    src: Input, *, border: str | None = None, border_value: float | None = None, out: Output = None
) -> Tensor:
    """The even rows and columns of an image's 5×5 `gaussian_blur`, as `cv2.pyrDown`."""
    image = as_image("src", src)
    return _halve(image, as_border(border, border_value, image.dtype))


@operation
def gaussian_pyramid(
    src: Input,
    levels: int,
    *,
    border: str | None = None,
    border_value: float | None = None,
    out: Output = None,
) -> tuple[Tensor, ...]:
    """A tuple of `levels` images: a copy of `src`, and then each one's `pyramid_down`."""
    images = [as_image("src", src)]
    params = as_border(border, border_value, images[0].dtype)
    count = as_within("levels", levels, 1, MAX_LEVELS)
    while len(images) < count:
        images.append(Image(_halve(images[-1], params)))
    return tuple(image.tensor for image in images)
