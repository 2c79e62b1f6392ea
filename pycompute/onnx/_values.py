"""What passes from one part of a model to the next.

A value is `Held`, or a small NumPy array that is known, and so part of a program's key. It may also
be a list of NumPy arrays for a sequence, or None for an optional value that is absent.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pycompute._graph.tensors import MAX_DIMS, Shape
from pycompute._pycompute import (
    Constant,
    device_array_near,
    device_side,
    is_recording,
    own_constant,
    values_of,
)
from pycompute._symbols.strides import dense_strides, is_dense
from pycompute.onnx._types import widened

Value: TypeAlias = Any


class Held(NamedTuple):
    """A symbol's elements, in an array of at least one axis. That may be traced, or on a device."""

    array: Any
    offset: int
    shape: Shape
    strides: Shape


def describe_known(value: Any) -> tuple[Any, ...]:
    """Short lists of integers stay integers, since they may be lengths."""
    array = np.asarray(value)
    is_listed = array.dtype.kind == "i" and array.size <= MAX_DIMS
    return array.shape, array.dtype, tuple(array.ravel().tolist()) if is_listed else array.tobytes()


def known_from(description: tuple[Any, ...]) -> Any:
    shape, dtype, values = description
    flat = np.array(values, dtype) if type(values) is tuple else np.frombuffer(values, dtype)
    return flat.reshape(shape)


def held(array: Any) -> Value:
    if array is None or type(array) is list:
        return array
    shape = tuple(array.shape)
    if not all(shape):
        return np.empty(shape, array.dtype)
    return Held(array if shape else array.reshape(1), 0, shape, dense_strides(shape))


def on_host(array: Any) -> Any:
    """In a pipeline, this runs what has been recorded."""
    if device_array_near(array) is None:
        return np.asarray(array)
    found = values_of(array) if is_recording() else array
    if found is None:
        raise TypeError(
            "a configured model on a device cannot look at values, as it must to check an index or"
            " to find a shape; call it instead"
        )
    return device_side().snapshot(found).get()


def fetched(value: Value) -> Any:
    """As a NumPy array, which is not to be written."""
    if type(value) is not Held:
        return widened(value)
    flat = widened(on_host(value.array)).reshape(-1)[value.offset :]
    if is_dense(value.shape, value.strides):
        return flat[: np.prod(value.shape, dtype=int)].reshape(value.shape)
    strides = [stride * flat.strides[0] for stride in value.strides]
    return np.lib.stride_tricks.as_strided(flat, value.shape, strides, writeable=False)


class Device:
    """Where a call's arrays are. `copies` has the weights that are there already, by their id."""

    def __init__(self, near: Any, copies: dict[int, Constant]) -> None:
        if near.queue is None:
            raise ValueError("a model's device arrays need a queue")
        self.near, self._copies = near, copies

    def upload(self, array: Any) -> Any:
        return device_side().upload(self.near.queue, np.array(array, order="C"))

    def weight(self, weight: Constant, plain: Any = np.asarray) -> Constant:
        if id(weight) not in self._copies:
            self._copies[id(weight)] = own_constant(self.upload(plain(weight)))
        return self._copies[id(weight)]

    def of(self, array: Any) -> Any:
        if device_array_near(array) is not None:
            return array
        return self.weight(array) if type(array) is Constant else self.upload(array)
