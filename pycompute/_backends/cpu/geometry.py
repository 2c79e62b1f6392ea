"""Resizing kernels."""

from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.options import code_of
from pycompute._pycompute import Node, lowers

NEAREST = code_of(Interpolation.NEAREST)
NANOSECONDS_PER_TAP = 0.04  # of those that go through a table of columns


@lowers("resize")
def resize(node: Node) -> None:
    source, result, attributes = node.reads[0].tensor, node.outputs[0], node.attributes
    height, width = result.shape[:2]
    is_nearest = attributes["interpolation"] == NEAREST
    if source.shape[:2] == (2 * height, 2 * width) and not is_nearest:
        node.kernel, node.attributes = "resize_half", {}
        return
    node.kernel = "resize_nearest" if is_nearest else "resize_weighted"
    down, across = attributes["taps"]
    rows_read = min(source.shape[0], height * down)
    node.cost += NANOSECONDS_PER_TAP * rows_read * across * result.size / max(height, 1)
