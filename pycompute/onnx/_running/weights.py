"""Storing each weight once, in the form that its reader wants."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pycompute._graph.tensors import F32, DType, Shape
from pycompute._ops.nn.copies import permute
from pycompute._ops.nn.panels import Panels, in_panels
from pycompute._pycompute import own_constant, run_unrecorded
from pycompute._symbols.strides import dense_strides, inverse, picked
from pycompute.onnx._operators.registry import Attributes, Store
from pycompute.onnx._types import widened, working
from pycompute.onnx._values import Held

MOST_MAPPED_BYTES = 2 << 20  # of the file, that are read before its pages are given back
# NumPy asks for huge pages for a large array. They are quicker to fill, and to read.
SMALLEST_SLAB, LARGEST_SLAB = 1 << 20, 64 << 20
ALIGNMENT = 64


def _frozen(array: Any) -> Any:
    array.flags.writeable = False
    return own_constant(array)


def _place(matrix: Any) -> tuple[Any, ...]:
    return matrix.ctypes.data, matrix.shape, matrix.strides


class Weights:
    """It is needed only while the model is loaded."""

    def __init__(self, forget_pages: Callable[[], None]) -> None:
        self._forget_pages, self._mapped_bytes = forget_pages, 0
        self._stored: dict[tuple[Any, ...], Held | Panels] = {}
        self._tables: dict[tuple[Any, ...], Panels] = {}
        self._room = np.empty(0, np.uint8)
        self._slab_bytes = SMALLEST_SLAB

    def stored(self, array: Any, store: Store | None, attributes: Attributes) -> Held | Panels:
        key = id(array), store, store and id(attributes)
        if key not in self._stored:
            self._stored[key] = run_unrecorded(self._made, array, store, attributes)
        return self._stored[key]

    def panels_of(self, table: Any) -> Panels | None:
        """Those that have its rows as their outputs, if they are stored already."""
        return self._tables.get(_place(table))

    def _made(self, array: Any, store: Store | None, attributes: Attributes) -> Held | Panels:
        form = None if store is None else store(widened(array), attributes)
        if isinstance(form, np.ndarray):
            form = in_panels(form, self._empty)
            self._count(array.nbytes)
            panels = form._replace(values=_frozen(form.values))
            if array.ndim == 2 and array.shape[0] != array.shape[1] and array.dtype == F32:
                self._tables[_place(array if len(array) == form.outputs else array.T)] = panels
            return panels
        order = tuple(range(array.ndim)) if form is None else form
        own = self._empty(picked(array.shape, order), working(array.dtype))
        turned = array.transpose(order)
        if turned.flags.c_contiguous:
            self._copy(turned.reshape(-1), own.reshape(-1))
        else:
            permute(widened(array), order, out=own)
            self._count(array.nbytes)
        return Held(_frozen(own), 0, array.shape, picked(dense_strides(own.shape), inverse(order)))

    def _copy(self, source: Any, target: Any) -> None:
        step = MOST_MAPPED_BYTES // source.itemsize
        for start in range(0, source.size, step):
            part = source[start : start + step]
            target[start : start + step] = part
            self._count(part.nbytes)

    def _count(self, read_bytes: int) -> None:
        self._mapped_bytes += read_bytes
        if self._mapped_bytes >= MOST_MAPPED_BYTES:
            self._forget_pages()
            self._mapped_bytes = 0

    def _empty(self, shape: Shape, dtype: DType) -> Any:
        """What is left of a slab is never touched, so it takes no memory."""
        size = math.prod(shape) * dtype.itemsize
        if size + ALIGNMENT > len(self._room):
            self._room = np.empty(max(size + ALIGNMENT, self._slab_bytes), np.uint8)
            self._slab_bytes = LARGEST_SLAB
        start = -self._room.ctypes.data % ALIGNMENT
        taken, self._room = self._room[start : start + size], self._room[start + size :]
        return taken.view(dtype).reshape(shape)
