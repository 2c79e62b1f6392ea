"""Storing each weight once, in the form that its reader wants."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pycompute._ops.nn.copies import permute
from pycompute._ops.nn.panels import Panels
from pycompute._pycompute import own_constant, run_unrecorded
from pycompute._symbols.strides import dense_strides, inverse, picked
from pycompute.onnx._operators.registry import Attributes, Store
from pycompute.onnx._types import widened, working
from pycompute.onnx._values import Held

LEAST_FORGOTTEN_BYTES = 256 << 10


def _frozen(array: Any) -> Any:
    array.flags.writeable = False
    return own_constant(array)


class Weights:
    """It is needed only while the model is loaded."""

    def __init__(self, forget_pages: Callable[[], None]) -> None:
        self._forget_pages = forget_pages
        self._stored: dict[tuple[Any, ...], Held | Panels] = {}

    def stored(self, array: Any, store: Store | None, attributes: Attributes) -> Held | Panels:
        key = id(array), store, store and repr(attributes)
        if key not in self._stored:
            self._stored[key] = run_unrecorded(self._made, widened(array), store, attributes)
            if array.nbytes >= LEAST_FORGOTTEN_BYTES:
                self._forget_pages()
        return self._stored[key]

    @staticmethod
    def _made(array: Any, store: Store | None, attributes: Attributes) -> Held | Panels:
        form = None if store is None else store(array, attributes)
        if isinstance(form, Panels):
            return form._replace(values=_frozen(form.values))
        order = tuple(range(array.ndim)) if form is None else form
        is_plain = list(order) == sorted(order)
        own = (
            np.array(array, working(array.dtype), order="C") if is_plain else permute(array, order)
        )
        strides = picked(dense_strides(own.shape), inverse(order))
        return Held(_frozen(own), 0, array.shape, strides)
