"""The median of a square."""

from __future__ import annotations

from pycompute._graph.nodes import copy
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.batches import batched
from pycompute._ops.filters.stencil import as_size
from pycompute._ops.images import REPLICATE, as_image
from pycompute._ops.options import code_of
from pycompute._ops.rank.neighbourhoods import ORDERED_TYPES, pick_by_rank

# In passes over the image: for the sides that have a network, and the least for any other.
WORK = {3: 6, 5: 16}
WORK_OF_LARGE = 200


@operation
@batched("src")
def median_blur(src: Input, *, size: int = 3, out: Output = None) -> Tensor:
    """The median of a square of an odd `size` around each pixel, for each channel.

    The border is replicated. NaN counts as greater than any number, as in `np.sort`.
    """
    image, (height, width) = as_image("src", src, ORDERED_TYPES), as_size(size)
    if height != width:
        raise ValueError(f"size must be one number, the side of a square; got {size!r}")
    if width == 1:
        return copy(image.tensor)
    work = WORK.get(width, WORK_OF_LARGE)
    return pick_by_rank("median", image, (height, width), work, border=code_of(REPLICATE))
