"""The bilateral filter."""

from __future__ import annotations

import math

from pycompute._graph.nodes import Attribute, Span, local, node, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, F64, U8, DType, Input, Output, Tensor
from pycompute._ops.batches import batched
from pycompute._ops.images import as_image
from pycompute._ops.options import as_finite, as_within

MAX_SIZE = 255
# The uint8 kernel has weights of 15 bits. In a wider window, their errors could add up to a level.
LARGEST_FIXED_RADIUS, MOST_FIXED_CHANNELS = 7, 4
# Of csrc/image/bilateral/bytes.c: a weight is exp(-z) where u has fallen by this many times z.
STEPS_PER_UNIT, FALLOFF_ONE, ONE = 693.75, 1 << 8, 1 << 15
VANISHING_SIGMAS = 4.9  # from here on, a weight of 15 bits is 0
# The sigmas are held within limits that keep the arithmetic in range, and change no result.
LEAST_FIXED_SIGMA, LEAST_SIGMA_SPACE = 0.21, 0.05
LARGEST_SIGMA = {U8: 1e9, F32: 1e37, F64: 1e307}
NANOSECONDS_PER_TAP = {U8: 0.03, F32: 0.1, F64: 0.3}  # for each channel, and for one more


def _fixed_point(color: float, falloff: float) -> dict[str, Attribute]:
    color = max(color, LEAST_FIXED_SIGMA)
    limit = min(math.floor(VANISHING_SIGMAS * color) + 1, 255 * MOST_FIXED_CHANNELS)
    gain = (ONE - 1) // limit
    return {
        "limit": limit,
        "gain": gain,
        "trim": round(ONE * math.sqrt(ONE * STEPS_PER_UNIT / 2) / color / gain),
        "falloff": round(min(falloff * STEPS_PER_UNIT, ONE) * FALLOFF_ONE),
    }


def _weighing(working: DType, color: float, space: float) -> dict[str, Attribute]:
    largest = LARGEST_SIGMA[working]
    color = min(max(color, 1 / largest), largest)
    space = min(max(space, LEAST_SIGMA_SPACE), LARGEST_SIGMA[U8])
    falloff = 0.5 / space / space
    if working is U8:
        return _fixed_point(color, falloff)
    return {"scale": math.sqrt(0.5 / math.log(2)) / color, "falloff": falloff / math.log(2)}


@operation
@batched("src")
def bilateral_filter(
    src: Input, *, size: int, sigma_color: float, sigma_space: float, out: Output = None
) -> Tensor:
    """Smooth an image but keep its edges, as `cv2.bilateralFilter` does, to within 1.

    A pixel becomes a weighted mean of those within `size // 2` of it, and at least within 1. A
    weight is a Gaussian of the distance, times one of the summed differences of the channels. The
    border is `reflect101`. Pixels that are not finite stay as they are, and weigh nothing.
    """
    image = as_image("src", src)
    radius = max(as_within("size", size, 1, MAX_SIZE) // 2, 1)
    color = as_finite("sigma_color", sigma_color, positive=True)
    space = as_finite("sigma_space", sigma_space, positive=True)
    is_small = radius <= LARGEST_FIXED_RADIUS and image.channels <= MOST_FIXED_CHANNELS
    working = U8 if image.dtype is U8 and is_small else F64 if image.dtype is F64 else F32
    reach = Span(2 * radius + 1, 1, -radius)
    taps = image.height * image.width * math.pi * radius * radius
    return node(
        typed("bilateral", working),
        [local(image.read(reach, reach), (0, 1))],
        [image.result()],
        cost=taps * (image.channels + 1) * NANOSECONDS_PER_TAP[working],
        cuts=(1, 1),
        radius=radius,
        **_weighing(working, color, space),
    )[0]
