"""Matrix products."""

import numpy as np

from pycompute._graph.tensors import F32
from pycompute._ops.nn.panels import LEAST_OUTPUTS, Panels
from pycompute._symbols.einsum import parse_equation
from pycompute._symbols.products import with_panels
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, translates
from pycompute.onnx._types import FLOATS, NUMBERS


def _second_factor(b: Array, attributes: Attributes) -> Array:
    if b.ndim != 2 or b.dtype != F32:
        return None
    weights = b if attributes.get("transB") else b.T
    return weights if len(weights) >= LEAST_OUTPUTS else None


@translates("MatMul", types=NUMBERS, stores={1: _second_factor})
def matmul(a: Symbol, b: Array) -> Array:
    return with_panels(a, b) if type(b) is Panels else a @ b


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
    is_stored = type(b) is Panels
    if not is_stored and b.ndim != 2:
        raise ValueError("the second factor must be a matrix")
    a = a.swapaxes(-1, -2) if transA and a.ndim > 1 else a
    product = matmul(a, b.T if transB and not is_stored else b)
    product = product if alpha == 1 else product * alpha
    if c is None or not beta:
        return product
    return product + np.broadcast_to(c if beta == 1 else c * beta, product.shape)


def _check_equation(dtypes: DTypes, attributes: Attributes) -> str | None:
    try:
        parse_equation(attributes["equation"], len(dtypes))
    except ValueError:
        return f"with equation = {attributes['equation']!r:.100}"
    return None


@translates("Einsum", types=NUMBERS, check=_check_equation)
def einsum(first: Symbol, *others: Array, equation: str) -> Array:
    return np.einsum(equation, first, *others)
