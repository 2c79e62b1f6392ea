"""Kernels that sum images."""

from pycompute._graph.tensors import U64
from pycompute._pycompute import Node, lowers


@lowers("integral")
def integral(node: Node) -> None:
    if node.outputs[0].dtype == U64:
        node.kernel = "integral_wide"
