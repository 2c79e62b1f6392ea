"""Canny's edge detector."""

from __future__ import annotations

import math

from pycompute._graph.nodes import node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.features.common import as_gray
from pycompute._ops.options import Norm, as_choice, as_threshold
from pycompute._pycompute import as_integer

UNREACHED = 2**15 - 1  # by the length of any gradient


def _as_level(name: str, value: object, size: int, squared: bool) -> int:
    """The integer that a magnitude must exceed. A magnitude of 0 is never a ridge."""
    level = min(max(as_threshold(name, value) / (16 if size == 7 else 1), 0), UNREACHED)
    return math.floor(level * level if squared else level)


@operation
def canny(
    src: Input, low: float, high: float, *, size: int = 3, norm: str = "l1", out: Output = None
) -> Tensor:
    """255 on the edges of a gray image and 0 elsewhere, as `cv2.Canny` without IPP.

    An edge is a ridge of the `l1` or `l2` length of Sobel's gradient of size 3, 5 or 7, with
    replicated borders. It is over `low` all along, and over `high` somewhere. The thresholds may
    come in either order.
    """
    image, side = as_gray("src", src), as_integer("size", size)
    if side not in (3, 5, 7):
        raise ValueError(f"size must be 3, 5 or 7; got {side}")
    squared = as_choice("norm", norm, Norm) == "l2"
    levels = _as_level("low", low, side, squared), _as_level("high", high, side, squared)
    return node(
        "canny",
        [image.read()],
        [image.result()],
        cost=image.tensor.nbytes * 0.1 * (side + squared),
        cuts=None,
        forks=True,
        size=side,
        squared=squared,
        low=min(levels),
        high=max(levels),
    )[0]
