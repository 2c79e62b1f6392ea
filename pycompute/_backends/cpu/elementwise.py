"""Element-wise kernels."""

from pycompute._graph.tensors import F64, I16, U8
from pycompute._pycompute import Node, lowers


@lowers("multiply")
def multiply(node: Node) -> None:
    """Short integers have an exact product in integer lanes, and only its scale needs float64."""
    result = node.outputs[0].dtype
    if node.dtype is F64 and (result is U8 or result is I16):
        a, b = node.reads
        if a.tensor.dtype in (U8, result) and b.tensor.dtype in (U8, result):
            node.kernel, node.dtype = "multiply_scaled", result
