"""Gaussian blurs and pyramids."""

from __future__ import annotations

from collections.abc import Sequence

from pycompute._graph.nodes import copy, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, F64, I16, U8, DType, Input, Output, Tensor, literal
from pycompute._ops.batches import batched
from pycompute._ops.filters.stencil import (
    MAX_SIZE,
    Border,
    BorderValue,
    apply_stencil,
    as_size,
    border_for,
)
from pycompute._ops.images import Image, as_image
from pycompute._ops.options import as_finite, as_within
from pycompute._pycompute import exp, to_float32

MAX_LEVELS = 64
LARGEST_IN_INT16 = 31  # the size up to which int16 lanes stay within half a level
NEVER_ZERO_SIGMAS = 12  # from the centre, within which no tap is 0 as a float

# What OpenCV uses when it is given no sigma, from the centre outwards.
FIXED_TAPS = {1: [1], 3: [2, 1], 5: [6, 4, 1], 7: [18, 14, 7, 2], 9: [60, 51, 30, 13, 4]}


def _half_taps(size: int, sigma: float | None, total: int = 1) -> list[float]:
    """From the centre outwards. Both halves together add up to `total`."""
    taps: list[float]
    if sigma is None and size in FIXED_TAPS:
        taps = list(FIXED_TAPS[size])
    else:
        spread = 0.15 * size + 0.35 if sigma is None else max(sigma, 1e-3)
        rate = -0.5 / spread / spread
        taps = [1.0, *[exp(rate * (distance * distance)) for distance in range(1, size // 2 + 1)]]
    share = total / (2 * sum(taps) - taps[0])
    return [tap * share for tap in taps]


def _taps(size: int, sigma: float | None, lanes: DType) -> Tensor:
    if lanes is not I16:
        return literal("taps", _half_taps(size, sigma), lanes)
    outer = list(map(round, _half_taps(size, sigma, 2**15)[1:]))
    return literal("taps", [min(2**15 - 2 * sum(outer), 2**15 - 1), *outer], I16)


def _without_zeros(size: int, sigma: float | None, lanes: DType) -> int:
    """Taps of 0 would turn an infinite pixel into NaN."""
    if sigma is None or size // 2 < NEVER_ZERO_SIGMAS * sigma:
        return size
    taps = _half_taps(size, sigma)
    return 2 * sum((tap if lanes is F64 else to_float32(tap)) != 0 for tap in taps) - 1


def _as_sigma(sigma: object) -> float:
    spread = as_finite("sigma", sigma)
    if spread < 0:
        raise ValueError(f"sigma must be positive or 0; got {sigma!r}")
    return spread


def _as_sigmas(sigma: object, has_size: bool) -> Sequence[float | None]:
    """Down and across. None stands for the one that suits the size."""
    if isinstance(sigma, (list, tuple)):
        if len(sigma) != 2:
            raise ValueError(f"sigma must be a number or (down, across); got {len(sigma)} numbers")
        return [_as_sigma(each) for each in sigma]
    spread = None if sigma is None else _as_sigma(sigma)
    return (None, None) if has_size and spread == 0 else (spread, spread)


def _size_for(sigma: float | None, dtype: DType) -> int:
    if sigma is None:
        return 5
    size = round(min(sigma, MAX_SIZE) * (6 if dtype is U8 else 8) + 1) // 2 * 2 + 1
    if size > MAX_SIZE:
        raise ValueError(f"sigma {sigma} needs more than the limit of {MAX_SIZE} taps; give a size")
    return size


@operation
@batched("src")
def gaussian_blur(
    src: Input,
    *,
    size: int | tuple[int, int] | None = None,
    sigma: float | tuple[float, float] | None = None,
    border: str | None = None,
    border_value: BorderValue = None,
    out: Output = None,
) -> Tensor:
    """Blur an image with `cv2.getGaussianKernel`'s taps.

    `size` is odd, or (height, width). No size means 5, or with a sigma the size that OpenCV picks.
    `sigma` may be (down, across), and 0 leaves an axis alone; but a single 0 beside a `size` means
    no sigma, as in OpenCV. For integers, sizes 3 and 5 without a sigma are exact, with ties rounded
    up; the others are within 1 of exact.
    """
    image = as_image("src", src)
    outside, sigmas = border_for(image, border, border_value), _as_sigmas(sigma, size is not None)
    given = [_size_for(each, image.dtype) for each in sigmas] if size is None else as_size(size)
    lanes = F64 if image.dtype is F64 else F32
    height, width = sides = (
        1 if sigmas[0] == 0 else given[0],
        1 if sigmas[1] == 0 else given[1],
    )
    if image.dtype.kind == "f":
        height, width = sides = (
            _without_zeros(height, sigmas[0], lanes),
            _without_zeros(width, sigmas[1], lanes),
        )
    if sides == (1, 1):
        return copy(image.tensor)
    if image.dtype.kind != "f" and sigmas[0] is None and sides in ((3, 3), (5, 5)):
        return apply_stencil(typed("binomial", image.dtype), image, sides, outside)[0]
    if image.dtype is U8 and max(sides) <= LARGEST_IN_INT16:
        lanes = I16
    down = _taps(height, sigmas[0], lanes)
    across = down if height == width and sigmas[0] is sigmas[1] else _taps(width, sigmas[1], lanes)
    return apply_stencil(
        typed("gaussian", image.dtype), image, sides, outside, taps=[down, across]
    )[0]


def _halve(image: Image, border: Border) -> Tensor:
    return apply_stencil(typed("pyramid", image.dtype), image, (5, 5), border, step=2, work=6)[0]


@operation
@batched("src")
def pyramid_down(
    src: Input, *, border: str | None = None, border_value: BorderValue = None, out: Output = None
) -> Tensor:
    """The even rows and columns of an image's 5×5 `gaussian_blur`, as `cv2.pyrDown`."""
    image = as_image("src", src)
    return _halve(image, border_for(image, border, border_value))


@operation
@batched("src")
def gaussian_pyramid(
    src: Input,
    levels: int,
    *,
    border: str | None = None,
    border_value: BorderValue = None,
    out: Output = None,
) -> tuple[Tensor, ...]:
    """A tuple of `levels` images: a copy of `src`, and then each one's `pyramid_down`."""
    images = [as_image("src", src)]
    outside = border_for(images[0], border, border_value)
    count = as_within("levels", levels, 1, MAX_LEVELS)
    while len(images) < count:
        images.append(Image(_halve(images[-1], outside)))
    return tuple(image.tensor for image in images)
