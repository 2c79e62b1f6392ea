"""Which kernels hand their finished blocks to an ending, and when that pays."""

import math

from pycompute._graph.tensors import Tensor
from pycompute._pycompute import Node, lowers

LEAST_ENDED_BYTES = 2 << 20  # measured: a pass over a smaller result is as quick on its own
LEAST_PART = 8192  # elements that pay for starting the ending


def meets_a_residual(result: Tensor) -> bool:
    return any(
        read.tensor is not result and read.tensor.size == result.size
        for reader, _ in result.readers
        for read in reader.reads
    )


def offer_ending(node: Node, part: int) -> None:
    """`part` is the most elements that one block can have."""
    node.takes_ending = node.outputs[0].nbytes >= LEAST_ENDED_BYTES and part >= LEAST_PART


@lowers("conv2d", "deconv2d", "depthwise_conv2d")
def convolution(node: Node) -> None:
    offer_ending(node, math.prod(node.outputs[0].shape[1:]))
