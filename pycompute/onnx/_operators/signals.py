"""Fourier transforms, their windows, and mel filters."""

import math
import operator
from typing import Any

import numpy as np
from onnx import TensorProto

from pycompute._graph.tensors import I32
from pycompute._symbols.fourier import resized, transform
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, translates
from pycompute.onnx._types import FLOATS, dtype_of, working

LONGEST = 1 << 24  # of a transform, a window, or all mel filters; their tables are made by NumPy


def _length(name: str, given: Array, least: int = 1) -> int:
    length = operator.index(np.asarray(given).item())
    if not least <= length <= LONGEST:
        raise ValueError(f"{name} must be from {least} to {LONGEST}; got {length}")
    return length


def _spectra(x: Array, length: int, *, inverse: bool, onesided: bool) -> Array:
    """Along the last axis but one. The last has the real and the imaginary parts."""
    *batch, given, parts = x.shape
    if parts not in (1, 2) or not given:
        raise ValueError("a signal needs a length, and then a last axis of length 1 or 2")
    half = length // 2 + 1
    kept, made = (length, 1) if inverse and onesided else (half if onesided else length, 2)
    if not x.size:
        return np.empty((*batch, kept, made), x.dtype)
    signals = x.reshape(-1, given, parts).swapaxes(1, 2)
    if inverse and onesided:  # each frequency also stands for its mirror image
        signals = signals[..., :half]
        signals = signals * np.where(2 * np.arange(min(given, half)) % length, 2, 1).astype(x.dtype)
    spectra = transform(resized(signals, length), kept, 1 if inverse else -1)[:, :made]
    return (spectra / length if inverse else spectra).swapaxes(1, 2).reshape(*batch, kept, made)


@translates("DFT", types=FLOATS, by_value=(1, 2))
def dft(
    x: Symbol,
    length: Array = None,
    given_axis: Array = None,
    *,
    axis: int = 1,
    inverse: Flag = 0,
    onesided: Flag = 0,
    opset: int,
) -> Array:
    """The axis was an attribute before opset 20."""
    axis = given_axis.item() if given_axis is not None else axis if opset < 20 else -2
    (axis,) = as_axes(axis, x.ndim)
    if axis == x.ndim - 1:
        raise ValueError("the last axis has the real and imaginary parts, and is no signal's")
    usual = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
    count = _length("dft_length", usual if length is None else length)
    made = _spectra(x.swapaxes(axis, -2), count, inverse=bool(inverse), onesided=bool(onesided))
    return made.swapaxes(axis, -2)


@translates("STFT", types=FLOATS, by_value=(1, 3))
def stft(
    x: Symbol,
    frame_step: Array,
    window: Array = None,
    frame_length: Array = None,
    *,
    onesided: Flag = 1,
) -> Array:
    """torch's exporter leaves out a real signal's last axis."""
    x = x[..., None] if x.ndim == 2 else x
    if x.ndim != 3:
        raise ValueError("the signal must have shape (batch, length, 1 or 2)")
    batch, total, parts = x.shape
    step, usual = _length("frame_step", frame_step), total if window is None else window.size
    length = _length("frame_length", usual if frame_length is None else frame_length)
    if length > total or (window is not None and window.shape != (length,)):
        raise ValueError(f"frames of length {length} do not fit the signal or the window")
    count, block = (total - length) // step + 1, math.gcd(step, length)
    blocks = x[:, : total // block * block].reshape(batch, total // block, block * parts)
    starts = np.arange(count, dtype=I32)[:, None] * (step // block)
    chosen = np.take(blocks, starts + np.arange(length // block, dtype=I32), 1)
    frames = chosen.reshape(batch, count, length, parts)
    if window is not None and batch:
        frames = (as_symbol(frames).swapaxes(2, 3) * window).swapaxes(2, 3)
    return _spectra(frames, length, inverse=False, onesided=bool(onesided))


def _chosen_dtype(_: DTypes, attributes: Attributes) -> Any:
    return dtype_of(attributes["output_datatype"])


def _cosine_window(size: Array, weights: tuple[float, ...], periodic: int, code: int) -> Array:
    length = _length("size", size, 0)
    angles = np.arange(length) * (2 * np.pi / max(length - 1 + periodic, 1))
    terms = [weight * np.cos(turns * angles) for turns, weight in enumerate(weights)]
    return np.sum(terms, 0).astype(working(dtype_of(code)))


@translates("HannWindow", by_value=(0,), on_host=True, result=_chosen_dtype)
def hann(size: Array, *, periodic: Flag = 1, output_datatype: int = TensorProto.FLOAT) -> Array:
    return _cosine_window(size, (0.5, -0.5), periodic, output_datatype)


@translates("BlackmanWindow", by_value=(0,), on_host=True, result=_chosen_dtype)
def blackman(size: Array, *, periodic: Flag = 1, output_datatype: int = TensorProto.FLOAT) -> Array:
    return _cosine_window(size, (0.42, -0.5, 0.08), periodic, output_datatype)


@translates("HammingWindow", by_value=(0,), on_host=True, result=_chosen_dtype)
def hamming(
    size: Array,
    *,
    alpha: float = 0.54,
    beta: float = 0.46,
    periodic: Flag = 1,
    output_datatype: int = TensorProto.FLOAT,
    opset: int,
) -> Array:
    weights = (alpha, -beta) if opset >= 29 else (25 / 46, -21 / 46)
    return _cosine_window(size, weights, periodic, output_datatype)


@translates("MelWeightMatrix", by_value=range(5), on_host=True, result=_chosen_dtype)
def mel_weights(
    bands: Array,
    dft_length: Array,
    sample_rate: Array,
    lowest: Array,
    highest: Array,
    *,
    output_datatype: int = TensorProto.FLOAT,
) -> Array:
    """Triangles whose corners are rounded down to whole frequencies."""
    count, length = _length("num_mel_bins", bands), _length("dft_length", dft_length)
    frequencies = np.arange(length // 2 + 1)[:, None]
    _length("the size of the matrix", count * len(frequencies))
    rate, low, high = _length("sample_rate", sample_rate), lowest.item(), highest.item()
    if not 0 <= low <= high < math.inf:
        raise ValueError(f"the edges must rise from at least 0 Hz; got {low} and {high}")
    mels = np.linspace(math.log1p(low / 700), math.log1p(high / 700), count + 2, endpoint=False)
    corners = (length + 1) * 700 * np.expm1(mels) // rate
    left, centre, right = corners[:-2], corners[1:-1], corners[2:]
    rising = 1 - (centre - frequencies) / np.maximum(centre - left, 1)
    falling = 1 - (frequencies - centre) / np.maximum(right - centre, 1)
    return np.minimum(rising, falling).clip(0).astype(working(dtype_of(output_datatype)))
