"""Resizing kernels."""

from pycompute._graph.tensors import F32, F64, U8
from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.geometry.resizing import Method
from pycompute._ops.options import code_of
from pycompute._pycompute import Node, lowers

NEAREST, AREA = code_of(Interpolation.NEAREST), code_of(Interpolation.AREA)
NANOSECONDS_PER_TAP = 0.04  # of those that go through a table of columns

# Each with the nanoseconds of a tap.
FILTERS = {
    Method.FIXED: ("resize_filtered_i16", 0.02),
    Method.FLOAT32: ("resize_filtered_f32", 0.04),
    Method.FLOAT64: ("resize_filtered_f64", 0.08),
}


@lowers("resize")
def resize(node: Node) -> None:
    source, result, attributes = node.reads[0].tensor, node.outputs[0], dict(node.attributes)
    node.attributes, method = attributes, attributes.pop("method")
    (height, width), (down, across) = result.shape[:2], attributes["taps"]
    if not result.size:
        node.kernel, node.attributes = "resize_half", {}
        return
    rows_read, channels = min(source.shape[0], height * down), result.size // (height * width)
    if method != Method.SHORT:
        node.kernel, each = FILTERS[method]
        # Only integers must have the bytes of a device, so floats go the quicker way.
        enlarges = attributes["source_size"][0] < attributes["result_size"][0]
        if enlarges and source.dtype == (F64 if method == Method.FLOAT64 else F32):
            attributes["down_first"] = 0
        if attributes["down_first"]:
            node.cost += each * height * channels * (source.shape[1] * (down + 1) + width * across)
        else:
            node.cost += each * width * channels * (rows_read * (across + 2) + height * down)
        return
    is_nearest, (m, n) = attributes["interpolation"] == NEAREST, attributes["result_size"]
    can_halve = channels <= (1 if source.dtype.itemsize == 2 else 4) and not is_nearest
    if attributes["source_size"] == (2 * m, 2 * n) and can_halve:
        node.kernel, node.attributes = "resize_half", {}
        return
    is_gray_mean = channels == 1 and source.dtype == U8 and attributes["interpolation"] == AREA
    if attributes["source_size"] == (4 * m, 4 * n) and is_gray_mean:
        node.kernel, node.attributes = "resize_quarter", {}
        return
    node.kernel = "resize_nearest" if is_nearest else "resize_weighted"
    node.cost += NANOSECONDS_PER_TAP * rows_read * across * width * channels
