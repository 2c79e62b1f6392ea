"""Matrix products."""

from typing import Any

import numpy as np

from pycompute._graph.tensors import Tensor
from pycompute._ops.dense.product import gemm
from pycompute._ops.nn.panels import PANEL_WIDTH, Panels, panel_product
from pycompute._symbols.strides import inverse, reshaped_strides
from pycompute._symbols.symbol import Array, Symbol, as_symbol, implements


def _wrapping_product(a: Any, b: Any) -> Any:
    """No kernel multiplies matrices of integers, but a sum takes its terms as they are made."""
    if a.dtype != b.dtype or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"{a!r} cannot be multiplied by {b!r}")
    return (a[..., None] * b[..., None, :, :]).sum(-2).astype(a.dtype)


@implements(np.matmul)
def _matmul(first: Array, second: Array) -> Array:
    a, b = as_symbol(first), as_symbol(second)
    if not a.ndim or not b.ndim:
        raise ValueError(f"a factor must have an axis; got shapes {a.shape} and {b.shape}")
    rows, columns = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if a.dtype.kind == "f":
        product = Symbol.of(gemm(rows.tensor(), columns.tensor()))
    else:
        product = _wrapping_product(rows, columns)
    added = (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1)
    return product.squeeze(added) if added else product


def with_panels(x: Symbol, panels: Panels, bias: Tensor | None = None) -> Symbol:
    """x @ weightsᵀ + bias. All rows make one product, in the order in which they lie."""
    if not x.ndim:
        raise ValueError("a factor must have an axis; got shape ()")
    last = x.ndim - 1
    order = (*[axis for axis in x.order if axis != last], last)
    rows = x.transpose(order)
    if rows.size:
        matrix = rows.size // rows.shape[-1], rows.shape[-1]
        strides = reshaped_strides(rows.shape, rows.strides, matrix)
        rows = rows if strides is not None and strides[1] == 1 else rows.dense()
        if panels.values.ndim == 2:  # on a device, which would multiply each matrix by itself
            flat = Symbol.of(panel_product(rows.reshape(matrix).tensor(), panels, bias))
            return flat.reshape(*rows.shape[:-1], panels.outputs).transpose(inverse(order))
    return Symbol.of(panel_product(rows.tensor(), panels, bias)).transpose(inverse(order))


def rows_of_panels(panels: Panels, indices: Array) -> Array:
    """`np.take` along the outputs of the weights."""
    values: Any = Symbol.of(panels.values)
    if values.ndim == 2:
        return np.take(values, indices, 0)
    count, terms, _ = values.shape
    starts = np.add.outer(np.arange(count) * terms * PANEL_WIDTH, np.arange(PANEL_WIDTH))
    firsts = np.take(as_symbol(starts.ravel()[: panels.outputs]), indices, 0)
    return np.take(values.reshape(-1), firsts[..., None] + np.arange(terms) * PANEL_WIDTH, 0)
