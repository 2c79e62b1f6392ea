"""Gaussian blurs and pyramids."""

from __future__ import annotations

from pycompute._graph.nodes import Attribute, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, I16, U8, DType, Input, Output, Tensor, literal
from pycompute._ops.filters.stencil import MAX_SIZE, apply_stencil, as_size
from pycompute._ops.images import Image, as_basic_image, as_border
from pycompute._ops.options import as_finite, as_within
from pycompute._pycompute import exp, to_float32

MAX_LEVELS = 64
LARGEST_IN_INT16 = 31  # the size up to which int16 lanes stay within half a level
NEVER_ZERO_SIGMAS = 12  # from the centre, within which no tap is 0 in float32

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
    if lanes is F32:
        return literal("taps", _half_taps(size, sigma), F32)
    outer = list(map(round, _half_taps(size, sigma, 2**15)[1:]))
    return literal("taps", [min(2**15 - 2 * sum(outer), 2**15 - 1), *outer], I16)


def _without_zeros(size: int, sigma: float | None) -> int:
    """Taps that are 0 in float32 would turn an infinite pixel into NaN."""
    if sigma is None or size // 2 < NEVER_ZERO_SIGMAS * sigma:
        return size
    return 2 * sum(to_float32(tap) != 0 for tap in _half_taps(size, sigma)) - 1


def _size_for(sigma: float, dtype: DType) -> int:
    size = round(min(sigma, MAX_SIZE) * (6 if dtype is U8 else 8) + 1) // 2 * 2 + 1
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
    image = as_basic_image("src", src)
    attributes = as_border(border, border_value, image.dtype)
    spread = None if sigma is None else as_finite("sigma", sigma, positive=True)
    if size is None:
        size = 5 if spread is None else _size_for(spread, image.dtype)
    sides = as_size(size)
    if image.dtype is U8 and spread is None and sides in ((3, 3), (5, 5)):
        return apply_stencil(typed("binomial", U8), image, sides, attributes)[0]
    if image.dtype is F32:
        sides = _without_zeros(sides[0], spread), _without_zeros(sides[1], spread)
    lanes = I16 if image.dtype is U8 and max(sides) <= LARGEST_IN_INT16 else F32
    down = _taps(sides[0], spread, lanes)
    taps = [down, down if sides[0] == sides[1] else _taps(sides[1], spread, lanes)]
    return apply_stencil(typed("gaussian", image.dtype), image, sides, attributes, taps=taps)[0]


def _halve(image: Image, attributes: dict[str, Attribute]) -> Tensor:
    primitive = typed("pyramid", image.dtype)
    return apply_stencil(primitive, image, (5, 5), attributes, step=2, work=6)[0]


@operation
def pyramid_down(
    src: Input, *, border: str | None = None, border_value: float | None = None, out: Output = None
) -> Tensor:
    """The even rows and columns of an image's 5×5 `gaussian_blur`, as `cv2.pyrDown`."""
    image = as_basic_image("src", src)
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
    images = [as_basic_image("src", src)]
    attributes = as_border(border, border_value, images[0].dtype)
    count = as_within("levels", levels, 1, MAX_LEVELS)
    while len(images) < count:
        images.append(Image(_halve(images[-1], attributes)))
    return tuple(image.tensor for image in images)
