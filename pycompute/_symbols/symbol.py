"""Symbols: strided views of a graph's tensors, which pass for NumPy arrays.

Views cost nothing, and results keep their operands' order in memory. So code for channels-first
images runs channels-last from its first convolution on. NumPy does what involves no symbol.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from pycompute._graph.nodes import Layout, copy
from pycompute._graph.tensors import MAX_DIMS, Shape, Tensor, capture
from pycompute._ops.nn.copies import permuted
from pycompute._pycompute import (
    constant,
    permuted_view,
    reshaped_view,
    strided_view,
    without_values,
)
from pycompute._symbols.strides import (
    dense_strides,
    inverse,
    is_dense,
    memory_order,
    picked,
    reshaped_strides,
)

Array: TypeAlias = Any  # a symbol, or a NumPy array whose values are known
Function = TypeVar("Function", bound=Callable[..., Any])

_implementations: dict[object, Callable[..., Any]] = {}
# These use nothing of an array but its methods and indices.
_BY_METHODS = (np.transpose, np.swapaxes, np.moveaxis, np.flip, np.split, np.shape, np.ndim)


def implements(*functions: object) -> Callable[[Function], Function]:
    """Register what NumPy's functions do for symbols. `np.ufunc` stands for all of those."""

    def register(implementation: Function) -> Function:
        _implementations.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def _numbered_axes(ndim: int) -> Any:
    """An array in which each length names its axis."""
    return without_values(tuple(range(ndim)))


def _method(function: Any) -> Callable[..., Any]:
    return lambda *args, **options: function(*args, **options)


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """Elements of `root`, which is no view. The offset and the strides count elements."""

    __slots__ = ("dtype", "ndim", "offset", "root", "shape", "size", "strides")

    def __init__(self, root: Tensor, offset: int, shape: Shape, strides: Shape) -> None:
        self.root, self.offset, self.shape, self.strides = root, offset, shape, strides
        self.dtype, self.ndim, self.size = root.dtype, len(shape), math.prod(shape)
        if self.ndim > MAX_DIMS:
            raise ValueError(f"an array has {self.ndim} axes; the most is {MAX_DIMS}")

    @staticmethod
    def of(tensor: Tensor) -> Symbol:
        if tensor.base is None or tensor.view is None:
            return Symbol(tensor, 0, tensor.shape, dense_strides(tensor.shape))
        base = Symbol.of(tensor.base)
        offset, strides = tensor.view.place(base.strides, 1)
        return Symbol(base.root, base.offset + offset, tensor.shape, strides)

    def __repr__(self) -> str:
        return f"a symbol of shape {self.shape} and dtype {self.dtype}"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        raise TypeError(f"{self!r} has no values yet")

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """A symbol is never written, so `x += y` makes a new one."""
        if method != "__call__" or options.keys() - {"out"}:
            return NotImplemented
        if ufunc in _implementations:
            return _implementations[ufunc](*inputs)
        return _implementations[np.ufunc](ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        if function in _BY_METHODS:
            return without_values(()).__array_function__(function, (np.ndarray,), args, options)
        implementation = _implementations.get(function)
        return NotImplemented if implementation is None else implementation(*args, **options)

    sum, mean, var, prod = map(_method, (np.sum, np.mean, np.var, np.prod))
    max, min, any, all = map(_method, (np.max, np.min, np.any, np.all))
    argmax, argmin, take, squeeze = map(_method, (np.argmax, np.argmin, np.take, np.squeeze))

    def astype(self, dtype: DTypeLike, copy: bool = False) -> Array:
        return self if self.dtype == dtype else _implementations["astype"](self, np.dtype(dtype))

    @property
    def is_whole(self) -> bool:
        """Whether it is its root, perhaps in another shape."""
        return self.size == self.root.size and is_dense(self.shape, self.strides)

    @property
    def order(self) -> Shape:
        """Its axes from the outermost in memory to the innermost."""
        return memory_order(self.shape, self.strides)

    def tensor(self) -> Tensor:
        """For a definition. One that cannot read a view with these strides gets a copy of it."""
        if self.is_whole:
            return reshaped_view(self.root, self.shape)
        if (order := self._order_of_whole()) is not None:
            return permuted_view(self.transpose(order).tensor(), inverse(order))
        return strided_view(self.root, self.offset, self.shape, self.strides)

    def dense(self) -> Symbol:
        """The same values as a whole tensor."""
        if self.is_whole:
            return self
        if (order := self._order_of_whole()) is not None:
            return Symbol.of(permuted(self.transpose(order).tensor(), inverse(order)))
        return self.copy()

    def copy(self) -> Symbol:
        return Symbol.of(copy(self.tensor(), Layout.ANY))

    def own_tensor(self) -> Tensor:
        """One that is no view, as weights must be to be packed only once."""
        tensor = self.dense().tensor()
        return tensor if tensor.base is None else copy(tensor, Layout.ANY)

    def _order_of_whole(self) -> Shape | None:
        if self.size != self.root.size:
            return None
        order = self.order
        return order if is_dense(picked(self.shape, order), picked(self.strides, order)) else None

    def transpose(self, *axes: Any) -> Symbol:
        order = axes[0] if len(axes) == 1 else axes
        if order == tuple(range(self.ndim)):
            return self
        order = _numbered_axes(self.ndim).transpose(*axes).shape
        return Symbol(
            self.root, self.offset, picked(self.shape, order), picked(self.strides, order)
        )

    @property
    def T(self) -> Symbol:
        return self.transpose()

    def swapaxes(self, first: int, second: int) -> Symbol:
        return self.transpose(_numbered_axes(self.ndim).swapaxes(first, second).shape)

    def reshape(self, *shape: Any) -> Symbol:
        wanted = without_values(self.shape).reshape(*shape).shape
        strides = reshaped_strides(self.shape, self.strides, wanted) if self.size else None
        if strides is None:
            return Symbol(self.dense().root, 0, wanted, dense_strides(wanted))
        return Symbol(self.root, self.offset, wanted, strides)

    def __getitem__(self, index: Any) -> Symbol:
        """For integers, slices, `None` and `...`."""
        parts = list(index) if type(index) is tuple else [index]
        shape = without_values(self.shape)[tuple(parts) if ... in parts else (*parts, ...)].shape
        spare = self.ndim - sum([part is not None and part is not ... for part in parts])
        at = parts.index(...) if ... in parts else len(parts)
        parts[at : at + 1] = [slice(None)] * spare
        offset, strides, axis = self.offset, [], 0
        for part in parts:
            if part is None:
                strides.append(0)
                continue
            length, stride = self.shape[axis], self.strides[axis]
            if type(part) is slice:
                kept = range(length)[part]
                offset += kept.start * stride if kept else 0
                strides.append(stride * kept.step if len(kept) > 1 else stride)
            else:
                offset += operator.index(part) % length * stride
            axis += 1
        return Symbol(self.root, offset if all(shape) else 0, shape, tuple(strides))


def unbroadcast(x: Array) -> Array:
    """With length 1 for each axis that only repeats its values."""
    if all(x.strides) or not x.size:
        return x
    return x[tuple([slice(None) if stride else slice(1) for stride in x.strides])]


def as_symbol(x: Array) -> Symbol:
    """Known values become a constant of the definition."""
    if type(x) is Symbol:
        return x
    array = np.asarray(x)
    lifted = Symbol.of(capture("a constant", constant(unbroadcast(array))))
    return lifted if lifted.shape == array.shape else broadcast_to(lifted, array.shape)


@implements(np.broadcast_to)
def broadcast_to(x: Symbol, shape: Any) -> Symbol:
    wanted = np.broadcast_to(without_values(x.shape), shape).shape
    own = zip(x.shape, x.strides, wanted[len(wanted) - x.ndim :], strict=True)
    strides = [stride if length == to else 0 for length, stride, to in own]
    return Symbol(x.root, x.offset, wanted, (0,) * (len(wanted) - x.ndim) + tuple(strides))


@implements(np.reshape)
def _reshape(x: Symbol, shape: Any) -> Symbol:
    return x.reshape(shape)


@implements(np.expand_dims)
def _expand_dims(x: Symbol, axis: Any) -> Symbol:
    return x.reshape(np.expand_dims(without_values(x.shape), axis).shape)


@implements(np.squeeze)
def _squeeze(x: Symbol, axis: Any = None) -> Symbol:
    return x.reshape(without_values(x.shape).squeeze(axis).shape)


def zeros_for(x: Array) -> Array:
    """Stands for a symbol where no value is read, so that NumPy can give the result."""
    return np.broadcast_to(np.zeros((), x.dtype), x.shape) if type(x) is Symbol else x
