"""Filter kernels."""

from pycompute._graph.tensors import F32, U8
from pycompute._pycompute import Node, lowers

LARGEST_AREA_IN_INT32 = 2**14  # of 16-bit pixels


@lowers("binomial")
def binomial(node: Node) -> None:
    node.kernel = f"gaussian{node.attributes['width']}"


@lowers("gaussian")
def gaussian(node: Node) -> None:
    if node.dtype is U8 and node.reads[1].tensor.dtype is F32:
        node.kernel = "gaussian_wide"


@lowers("pyramid")
def pyramid(node: Node) -> None:
    if node.outputs[0].shape[2:] in ((), (1,)):
        node.kernel = "pyramid_gray"


def _divides_in_16_bits(area: int) -> bool:
    """Whether multiplying by the rounded-up reciprocal gives every quotient exactly."""
    unit, largest = 2 ** (15 + (area - 1).bit_length()), 255 * area + area // 2
    return largest < 2**16 and largest * (-unit % area) < unit


@lowers("box")
def box(node: Node) -> None:
    """By how much of a sum of bytes fits 16 bits: all of it, one row, or not even that."""
    height, width = node.attributes["height"], node.attributes["width"]
    if node.dtype is U8 and not _divides_in_16_bits(height * width):
        node.kernel = "box_large" if 255 * width < 2**16 else "box_wide"
    elif (
        node.dtype is not U8
        and node.outputs[0].dtype.kind != "f"
        and height * width > LARGEST_AREA_IN_INT32
    ):
        node.kernel = "box_wide"
