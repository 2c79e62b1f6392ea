"""Joining, repeating, padding, and taking whole entries."""

from typing import Any, Literal

import numpy as np

from pycompute._ops.nn.panels import Panels
from pycompute._symbols.products import rows_of_panels
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Ints, translates
from pycompute.onnx._operators.shapes import LONGEST_RANGE, integers


@translates("Concat", on_host=True)
def concatenate(first: Array, *others: Array, axis: int) -> Array:
    return np.concatenate([first, *others], axis)


@translates("Gather", on_host=True, shares_panels=lambda attributes: not attributes["axis"])
def gather(x: Array, indices: Array, *, axis: int = 0) -> Array:
    if indices.dtype.kind != "i":
        raise TypeError(f"indices must be signed integers; got {indices.dtype}")
    if type(x) is Panels:
        return rows_of_panels(x, indices)
    return np.take(as_symbol(x) if type(indices) is Symbol else x, indices, axis)


@translates("Tile", by_value=(1,))
def tile(x: Symbol, repeats: Array) -> Array:
    counts = integers(repeats)
    if len(counts) != x.ndim or min(counts, default=0) < 0:
        raise ValueError(f"it needs a count of at least 0 for each axis; got {counts}")
    return np.tile(x, counts)


def _padded(x: Array, widths: dict[int, tuple[int, int]], mode: Any, value: Array) -> Array:
    """A negative width crops."""
    pairs = [widths.get(axis, (0, 0)) for axis in range(x.ndim)]
    if any(not 0 <= n + sum(pair) <= LONGEST_RANGE for n, pair in zip(x.shape, pairs, strict=True)):
        raise ValueError(f"the widths {pairs} leave a length that is negative or too large")
    grown = [(max(before, 0), max(after, 0)) for before, after in pairs]
    kept = tuple([slice(max(-before, 0), min(after, 0) or None) for before, after in pairs])
    if mode == "constant":  # one side may crop what the other adds
        return np.pad(x, grown, constant_values=value)[kept]
    return np.pad(x[kept], grown, mode)


@translates("Pad", by_value=(1, 3))
def pad(
    x: Symbol,
    widths: Array = None,
    element: Array = None,
    axes: Array = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
    pads: Ints = (),
    value: float = 0.0,
) -> Array:
    """The widths and the value were attributes before opset 11."""
    pads = pads if widths is None else integers(widths)
    listed = as_axes(None if axes is None else integers(axes), x.ndim)
    pairs = zip(pads[: len(listed)], pads[len(listed) :], strict=True)
    filling = element.reshape(()) if element is not None and element.size else value
    return _padded(x, dict(zip(listed, pairs, strict=True)), mode, filling)


@translates("CenterCropPad", by_value=(1,))
def center_crop_pad(x: Symbol, shape: Array, *, axes: Ints | None = None) -> Array:
    widths = {}
    for axis, length in zip(as_axes(axes, x.ndim), integers(shape), strict=True):
        before = int((length - x.shape[axis]) / 2)
        widths[axis] = before, length - x.shape[axis] - before
    return _padded(x, widths, "constant", 0)
