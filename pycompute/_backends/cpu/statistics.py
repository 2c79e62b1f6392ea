"""Kernels that sum images."""

import math

from pycompute._graph.tensors import F16, F32, U8, U32
from pycompute._pycompute import Node, lowers

MOST_CHANNELS_OF_BYTES = 4  # that the kernel for uint8 alone keeps apart


@lowers("integral")
def integral(node: Node) -> None:
    """Each kernel converts the rows of other types to its own."""
    sums = node.outputs[0].dtype
    if sums == U32:
        node.dtype = U8
    elif sums.kind != "f":
        node.kernel, node.dtype = "integral_wide", None
    elif node.dtype == F16:
        node.dtype = F32


@lowers("mean_stddev")
def mean_stddev(node: Node) -> None:
    dtype, channels = node.reads[0].tensor.dtype, math.prod(node.outputs[0].shape)
    if dtype != U8 or channels > MOST_CHANNELS_OF_BYTES:
        node.kernel = "mean_stddev_floats" if dtype.kind == "f" else "mean_stddev_integers"
        node.dtype = None
