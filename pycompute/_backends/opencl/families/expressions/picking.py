"""Inputs that are channels of a dense image, such as `rgba[..., :3]`, and move in its words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pycompute._backends.opencl.families.elementwise.launchers import DENSE, MOST_CHANNELS, moves_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.source import Code, Define, type_name

WORDS = {4: "uint", 8: "uint2", 16: "uint4"}


class Pick(NamedTuple):
    image: ArrayRef  # without its channels
    channels: int
    word: str
    first: int  # of the channels that are picked
    step: int
    last: int


def _pick(view: ArrayRef, pixels: int) -> Pick | None:
    """None unless the image's packs are aligned words."""
    size, (*_, by_pixel, by_channel) = view.dtype.itemsize, view.strides
    channels, step = by_pixel // size, by_channel // size if view.shape[-1] > 1 else 0
    nbytes = math.gcd(pixels * by_pixel, max(WORDS))
    first = view.offset % nbytes // size
    last = first + step * (view.shape[-1] - 1)
    image = view.laid_out(view.shape[:-1], view.strides[:-1], moved=-first * size)
    is_inside = 0 <= min(first, last) <= max(first, last) < channels <= MOST_CHANNELS
    is_aligned = nbytes in WORDS and image.alignment % nbytes == 0
    fits = is_inside and is_aligned and pixels > 1 and not moves_of(view) & DENSE
    return Pick(image, channels, WORDS[nbytes], first, step, last) if fits else None


def picks_in(inputs: Sequence[ArrayRef], pixels: int) -> dict[int, Pick]:
    return {k: pick for k, view in enumerate(inputs) if (pick := _pick(view, pixels))}


def picks_listed(picks: dict[int, Pick]) -> dict[str, Define]:
    images: dict[ArrayRef, int] = {}  # the first input of each
    complete = set()  # the others' last channels may lie outside the buffer
    for k, pick in picks.items():
        images.setdefault(pick.image, k)
        if pick.channels - 1 in (pick.first, pick.last):
            complete.add(pick.image)
    return {
        "IMAGES(each)": Code(
            f"each(in{k}, {type_name(image.dtype)}, {picks[k].word}, {picks[k].channels},"
            f" {picks[k].first})"
            for image, k in images.items()
        ),
        "PICKED(each)": Code(
            f"each(in{k}, in{images[pick.image]}, {pick.channels}, {pick.first}, {pick.step})"
            for k, pick in picks.items()
        ),
        "SPARE_PIXELS": len(complete) < len(images),
    }
