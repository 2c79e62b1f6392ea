"""Random numbers. They come from NumPy, and a seed gives the same ones at each call."""

from typing import Any

import numpy as np
from onnx import TensorProto

from pycompute._graph.tensors import BOOL
from pycompute._symbols.symbol import Array
from pycompute.onnx._operators.registry import Attributes, DTypes, Ints, translates
from pycompute.onnx._types import FLOATS, dtype_of, working


def _generator(seed: float | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else np.float32(seed).view(np.uint32))


def _result(_: DTypes, attributes: Attributes) -> Any:
    return None if attributes["dtype"] is None else working(dtype_of(attributes["dtype"]))


def _dtype(x: Array, dtype: int | None) -> Any:
    return x.dtype if dtype is None else working(dtype_of(dtype))


@translates("RandomNormalLike", result=_result, is_eager=True)
def normal_like(
    x: Array,
    *,
    dtype: int | None = None,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
) -> Array:
    return _generator(seed).standard_normal(x.shape, _dtype(x, dtype)) * scale + mean


@translates("RandomUniformLike", result=_result, is_eager=True)
def uniform_like(
    x: Array,
    *,
    dtype: int | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
) -> Array:
    return _generator(seed).random(x.shape, _dtype(x, dtype)) * (high - low) + low


@translates("RandomNormal", result=_result, is_eager=True)
def normal(
    *,
    shape: Ints,
    dtype: int = TensorProto.FLOAT,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
) -> Array:
    return normal_like(np.broadcast_to(0, shape), dtype=dtype, mean=mean, scale=scale, seed=seed)


@translates("RandomUniform", result=_result, is_eager=True)
def uniform(
    *,
    shape: Ints,
    dtype: int = TensorProto.FLOAT,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
) -> Array:
    return uniform_like(np.broadcast_to(0, shape), dtype=dtype, low=low, high=high, seed=seed)


@translates("Dropout", types=FLOATS, result=(None, BOOL), is_eager=True)
def dropout(
    x: Array,
    share: Array = None,
    is_training: Array = None,
    *,
    seed: int | None = None,
    ratio: float = 0.5,
) -> tuple[Array, Array]:
    """One that cannot be training, and gives no mask, is dropped when the model is loaded."""
    share = (ratio if share is None else share.item()) if is_training else 0
    kept = np.random.RandomState(seed).uniform(size=x.shape) >= share
    return x * kept / (1 - share), np.asarray(kept)
