"""Sequences, which are lists of NumPy arrays, and optional values, which may be None."""

from typing import Any

import numpy as np
from onnx import TensorProto

from pycompute._graph.tensors import BOOL, I64
from pycompute._symbols.symbol import Array
from pycompute.onnx._operators.registry import Flag, translates
from pycompute.onnx._types import dtype_of


def _position(sequence: list[Array], position: Array, spare: int = 0) -> int:
    index: int = position.item()
    if not -len(sequence) <= index < len(sequence) + spare:
        raise IndexError(f"position {index} is outside a sequence of {len(sequence)}")
    return index + len(sequence) * (index < 0)


@translates("SequenceEmpty", result=lambda _, given: dtype_of(given["dtype"]), is_eager=True)
def empty(*, dtype: int = TensorProto.FLOAT) -> list[Array]:
    return []


@translates("SequenceConstruct", is_eager=True)
def construct(first: Array, *others: Array) -> list[Array]:
    return [first, *others]


@translates("SequenceLength", result=I64, is_eager=True)
def length(sequence: list[Array]) -> Array:
    return np.array(len(sequence), I64)


@translates("SequenceAt", is_eager=True)
def entry(sequence: list[Array], position: Array) -> Array:
    return sequence[_position(sequence, position)]


@translates("SequenceInsert", is_eager=True)
def insert(sequence: list[Array], x: Array, position: Array = None) -> list[Array]:
    at = len(sequence) if position is None else _position(sequence, position, 1)
    return [*sequence[:at], x, *sequence[at:]]


@translates("SequenceErase", is_eager=True)
def erase(sequence: list[Array], position: Array = None) -> list[Array]:
    at = _position(sequence, np.array(-1) if position is None else position)
    return sequence[:at] + sequence[at + 1 :]


@translates("ConcatFromSequence", is_eager=True)
def joined(sequence: list[Array], *, axis: int, new_axis: Flag = 0) -> Array:
    return np.stack(sequence, axis) if new_axis else np.concatenate(sequence, axis)


@translates("SplitToSequence", is_eager=True)
def split(x: Array, lengths: Array = None, *, axis: int = 0, keepdims: Flag = 1) -> list[Array]:
    total = x.shape[axis]
    if lengths is not None and lengths.ndim:
        if lengths.min() < 0 or lengths.sum() != total:
            raise ValueError(f"the lengths {lengths} do not split an axis of {total}")
        return np.split(x, np.cumsum(lengths)[:-1], axis)
    step = 1 if lengths is None else lengths.item()
    if step < 1:
        raise ValueError(f"a length must be positive; got {step}")
    parts = np.split(x, range(step, total, step), axis) if total else []
    return parts if keepdims or lengths is not None else [each.squeeze(axis) for each in parts]


@translates("Optional", is_eager=True)
def optional(x: Any = None, *, type: Any = None) -> Any:
    return x


@translates("OptionalHasElement", result=BOOL, is_eager=True)
def has_element(x: Any = None) -> Array:
    return np.array(x is not None)


@translates("OptionalGetElement", is_eager=True)
def element(x: Any) -> Any:
    if x is None:
        raise ValueError("the optional value is absent")
    return x
