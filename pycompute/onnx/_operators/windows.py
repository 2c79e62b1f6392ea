"""What convolutions, pools and resizing share: sliding windows, and reading through tables."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pycompute._graph.tensors import Shape, Tensor
from pycompute._ops.nn.common import MAX_EXTENT
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import Ints

AutoPad: TypeAlias = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]


class Slide(NamedTuple):
    """Along one axis, window y and tap i meet at y·stride + i·dilation - before."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def count(self, length: int, rounds_up: bool = False) -> int:
        """The windows on an axis. One that hangs over the end starts before the padding there."""
        room = self.before + length + self.after - self.reach
        count = room // self.stride + 1
        if rounds_up:
            count = min(-(-room // self.stride) + 1, -(-(self.before + length) // self.stride))
        if count < 1:
            raise ValueError(
                f"a window that spans {self.reach} does not fit a length of {length} with padding"
                f" {self.before, self.after}"
            )
        return count

    def places(self, count: int) -> Array:
        """Where the taps of that many windows lie: (count, size)."""
        starts = np.arange(count)[:, None] * self.stride - self.before
        return starts + np.arange(self.size) * self.dilation

    def padded_by(self, total: int, auto_pad: AutoPad) -> "Slide":
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return self._replace(before=before, after=total - before)


def for_axes(name: str, values: Ints, count: int, least: int) -> Ints:
    """An attribute with `count` entries, which are all `least` by default."""
    if len(values) not in (0, count) or not all(least <= each <= MAX_EXTENT for each in values):
        raise ValueError(
            f"{name} must be {count} integers from {least} to {MAX_EXTENT}; got {list(values)}"
        )
    return values or (least,) * count


def slides_of(
    lengths: Shape,
    kernel_shape: Ints,
    strides: Ints,
    dilations: Ints,
    pads: Ints,
    auto_pad: AutoPad = "NOTSET",
) -> list[Slide]:
    """`lengths` are those of the spatial axes."""
    axes = len(lengths)
    if not axes or len(kernel_shape) != axes:
        raise ValueError(
            f"a kernel of shape {tuple(kernel_shape)} does not suit the spatial axes {lengths}"
        )
    padding = for_axes("pads", pads if auto_pad == "NOTSET" else (), 2 * axes, 0)
    slides = list(
        map(
            Slide,
            for_axes("kernel_shape", kernel_shape, axes, 1),
            for_axes("strides", strides, axes, 1),
            for_axes("dilations", dilations, axes, 1),
            padding[:axes],
            padding[axes:],
        )
    )
    if auto_pad.startswith("SAME"):
        return [
            slide.padded_by(max(slide.reach - 1 - (length - 1) % slide.stride, 0), auto_pad)
            for slide, length in zip(slides, lengths, strict=True)
        ]
    return slides


def geometry_of(slides: Sequence[Slide]) -> dict[str, Array]:
    """The `stride` and `padding` of our layers. One axis is a row of an image."""
    down, across = [Slide(), *slides][-2:]
    padding = down.before, across.before, down.after, across.after
    return {"stride": (down.stride, across.stride), "padding": padding}


def as_images(x: Symbol) -> Tensor:
    """(N, C, W) or (N, C, H, W), as (N, H, W, C)."""
    return (x[:, :, None] if x.ndim == 3 else x).transpose(0, 2, 3, 1).tensor()


def from_images(images: Tensor, ndim: int) -> Array:
    result = Symbol.of(images).transpose(0, 3, 1, 2)
    return result[:, :, 0] if ndim == 3 else result


def aligned(table: np.ndarray, axis: int, ndim: int) -> Array:
    """The table, shaped to broadcast from `axis` on in an array of `ndim` axes."""
    return table.reshape(table.shape + (1,) * (ndim - axis - table.ndim))


def take_or_fill(x: Array, places: np.ndarray, axis: int, fill: Array = 0) -> Array:
    """`np.take`, with `fill` for the places that lie outside the axis."""
    is_inside = (places >= 0) & (places < x.shape[axis])
    taken = np.take(x, np.where(is_inside, places, 0), axis)
    if is_inside.all():
        return taken
    return np.where(aligned(is_inside, axis, taken.ndim), taken, x.dtype.type(fill))


def add_windows(x: Array, axis: int, slide: Slide, length: int) -> Array:
    """Add up overlapping windows. The taps lie along `axis`, and the windows along the next."""
    count = x.shape[axis + 1]
    taps = np.arange(slide.size)
    window, gap = np.divmod(
        np.arange(length)[:, None] + slide.before - taps * slide.dilation, slide.stride
    )
    places = np.where((gap == 0) & (window >= 0) & (window < count), taps * count + window, -1)
    # Most taps miss a place if there is a stride, so those that meet it come first.
    places = -np.sort(-places)[:, : max((places >= 0).sum(1).max(initial=0), 1)]
    merged = x.reshape(*x.shape[:axis], slide.size * count, *x.shape[axis + 2 :])
    return take_or_fill(merged, places, axis).sum(axis + 1, dtype=x.dtype)
