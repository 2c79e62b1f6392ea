"""Discrete Fourier transforms, as matrix products.

Signals are `(count, parts, length)`: the real parts, and then the imaginary ones if there are any.
A short one is multiplied with its matrix. A longer one is split into two factors (Cooley and
Tukey), or if its length is prime becomes a convolution (Bluestein).
"""

import functools
import math
from typing import Any

import numpy as np

from pycompute._graph.tensors import DType, capture
from pycompute._ops.dense.product import gemm
from pycompute._pycompute import constant
from pycompute._symbols.symbol import Array, Symbol, as_symbol

LONGEST_DIRECT = 512  # beyond it, the moves between two factors cost less than they save
KEPT_MATRICES = 8


def _turns(numerators: Any, denominator: int) -> Any:
    """Points on the unit circle. A whole turn stands for none, so that no point is exactly real.

    Exporters write a phase as `atan(imaginary / real)`, corrected by signs. An exact 0 would give
    NaN where the real part cancels, and -π where `atan2` gives π.
    """
    return np.exp(2j * np.pi / denominator * ((numerators - 1) % denominator + 1))


@functools.lru_cache(KEPT_MATRICES)
def _matrix(parts: int, length: int, kept: int, sign: int, dtype: DType) -> Any:
    circle = _turns(np.arange(length), length)
    points = circle[sign * np.outer(np.arange(length), np.arange(kept)) % length]
    rows = [[points.real, points.imag], [-points.imag, points.real]]
    return constant(np.block(rows[:parts]).astype(dtype))


def _times(x: Array, factors: Any) -> Array:
    """The factors are complex numbers, with no axis for their parts."""
    real, imaginary = factors.real.astype(x.dtype), factors.imag.astype(x.dtype)
    if x.shape[-2] == 1:
        return x * np.stack([real, imaginary], -2)
    return x * real[..., None, :] + x[..., ::-1, :] * np.stack([-imaginary, imaginary], -2)


def _in_two_factors(x: Symbol, first: int, sign: int) -> Array:
    count, parts, length = x.shape
    second = length // first
    columns = x.reshape(count, parts, first, second).transpose(0, 3, 1, 2)
    inner = transform(columns.reshape(-1, parts, first), first, sign).reshape(
        count, second, 2, first
    )
    turned = _times(inner, _turns(sign * np.outer(np.arange(second), np.arange(first)), length))
    outer = transform(turned.transpose(0, 3, 2, 1).reshape(-1, 2, second), second, sign)
    return outer.reshape(count, first, 2, second).transpose(0, 2, 3, 1).reshape(count, 2, length)


def _as_convolution(x: Symbol, sign: int) -> Array:
    length = x.shape[2]
    padded = 1 << (2 * length - 2).bit_length()
    chirp = _turns(sign * np.arange(length, dtype=np.int64) ** 2, 2 * length)
    taps = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
    spectrum = transform(resized(_times(x, chirp), padded), padded, -1)
    filtered = transform(_times(spectrum, np.fft.fft(taps) / padded), length, 1)
    return _times(filtered, chirp)


def resized(x: Array, length: int) -> Array:
    """Cut short, or filled with zeros."""
    return np.pad(x[..., :length], [(0, 0), (0, 0), (0, max(length - x.shape[2], 0))])


def transform(x: Array, kept: int, sign: int) -> Array:
    """The first `kept` frequencies, unscaled. `sign` is that of the exponent: -1 for forward."""
    x = as_symbol(x)
    count, parts, length = x.shape
    if length <= LONGEST_DIRECT:
        matrix = capture("a Fourier matrix", _matrix(parts, length, kept, sign, x.dtype))
        return Symbol.of(gemm(x.reshape(count, -1).tensor(), matrix)).reshape(count, 2, kept)
    first = next(each for each in range(math.isqrt(length), 0, -1) if length % each == 0)
    whole = _in_two_factors(x, first, sign) if first > 1 else _as_convolution(x, sign)
    return whole[..., :kept]
