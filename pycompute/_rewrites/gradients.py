"""Merging a gradient, its magnitude and a threshold into one loop.

The gradient then stays in registers. Strips take up to twice as long, and terms up to three times.
"""

import math

from pycompute._graph.tensors import I16, U8
from pycompute._pycompute import Node, rewrite

LONGEST = 2**15 - 1  # of an int16 magnitude
SMALL_GRADIENTS = ("derivative", "scharr", "sobel3")
LENGTHS = ("magnitude_l1", "magnitude_l2", "threshold_sum", "threshold_square")
# The primitive that does both in one loop, for each gradient and length.
MERGED = {(taps, length): f"{taps}_{length}" for taps in SMALL_GRADIENTS for length in LENGTHS}


@rewrite("threshold")
def threshold_without_root(threshold: Node) -> bool:
    """A magnitude rounds above k once its square exceeds k² + k."""
    values, level = (read.tensor for read in threshold.reads)
    magnitude = values.producer
    if magnitude is None or not level.numbers or level.ndim or threshold.dtype != I16:
        return False
    if magnitude.primitive not in ("magnitude_l1", "magnitude_l2") or magnitude.dtype != I16:
        return False
    least = math.floor(level.numbers[0])
    if magnitude.primitive == "magnitude_l1":
        threshold.primitive, bound = "threshold_sum", max(least, -1)
    else:
        threshold.primitive = "threshold_square"
        bound = -1 if least < 0 else 2**31 if least == LONGEST else least * least + least
    threshold.reads = [read.of(read.tensor) for read in magnitude.reads]
    threshold.attributes = {"offset": bound}
    return True


@rewrite(*LENGTHS)
def gradient_in_the_same_loop(length: Node) -> bool:
    """If nothing else needs the gradient."""
    gradient = length.reads[0].tensor.producer
    if gradient is None or gradient.primitive not in SMALL_GRADIENTS or gradient.dtype != U8:
        return False
    if {read.tensor for read in length.reads} != set(gradient.outputs):
        return False
    if any(tensor.is_output or len(tensor.readers) > 1 for tensor in gradient.outputs):
        return False
    (result,), layout = length.outputs, gradient.outputs[0].layout
    # The caller may give an element-wise output another layout, and cut it along more axes.
    if result.is_output and result.layout != layout:
        return False
    length.primitive, length.dtype = MERGED[gradient.primitive, length.primitive], U8
    length.reads = [read.of(read.tensor) for read in gradient.reads]
    length.attributes = gradient.attributes | length.attributes
    length.cuts, length.cost, result.layout = gradient.cuts, max(gradient.cost, length.cost), layout
    return True
