"""Matrix products."""

from typing import Any

import numpy as np

from pycompute._graph.tensors import F32
from pycompute._ops.dense.product import gemm
from pycompute._ops.nn.functions import activation_attributes
from pycompute._ops.nn.panels import Panels, in_panels, shared_layer
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, Flag, translates
from pycompute.onnx._types import FLOATS


def _second_factor(b: Array, attributes: Attributes) -> Panels | None:
    if b.ndim != 2 or b.dtype != F32:
        return None
    return in_panels(b if attributes.get("transB") else b.T)


@translates("MatMul", types=FLOATS, stores={1: _second_factor})
def matmul(a: Symbol, b: Array) -> Array:
    if isinstance(b, Panels):
        plain: Any = activation_attributes("activation", None)
        return Symbol.of(shared_layer(a.tensor(), *b, None, None, alpha=1.0, **plain))
    rows, columns = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    product = Symbol.of(gemm(rows.tensor(), as_symbol(columns).tensor()))
    return np.squeeze(product, (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1))


@translates("Gemm", types=FLOATS, stores={1: _second_factor})
def general_product(
    a: Symbol,
    b: Array,
    c: Array = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Array:
    a = a.swapaxes(-1, -2) if transA and a.ndim > 1 else a
    product = matmul(a, b.T if transB and not isinstance(b, Panels) else b)
    product = product if alpha == 1 else product * alpha
    return product if c is None else product + (c if beta == 1 else c * beta)
