"""What follows from the count of each level in a whole image."""

from __future__ import annotations

from pycompute._graph.nodes import Read, Write, node
from pycompute._graph.operation import Operation, operation
from pycompute._graph.tensors import U8, U16, Input, Output, Shape, Tensor
from pycompute._ops.batches import batched
from pycompute._ops.elementwise.lookup import look_up
from pycompute._ops.images import Image, as_image
from pycompute._ops.statistics.common import require_pixels
from pycompute._ops.statistics.sums import count_in_bins
from pycompute._ops.tone.planes import LEVEL_TYPES, for_each_plane, levels_of

NANOSECONDS_PER_LEVEL = 2


def count_levels(image: Image) -> Tensor:
    return count_in_bins(image, levels_of(image), 0, levels_of(image))


def _from_counts(primitive: str, counts: Tensor, shape: Shape) -> Tensor:
    write = Write(shape, U8 if len(counts) == 256 else U16)
    cost = len(counts) * NANOSECONDS_PER_LEVEL
    return node(primitive, [Read(counts)], [write], cost=cost, cuts=None)[0]


def level_from_counts(counts: Tensor) -> Tensor:
    return _from_counts("otsu_level", counts, ())


def table_from_counts(counts: Tensor) -> Tensor:
    return _from_counts("equalizing_table", counts, counts.shape)


@operation
@batched("x")
def otsu_level(x: Input, *, out: Output = None) -> Tensor:
    """The level that best splits a uint8 or uint16 image into dark and bright, by Otsu's method.

    It is 0-d, in the image's dtype, and for all channels together. The bright pixels are
    `x > level`. A flat image gives 0.
    """
    image = as_image("x", x, LEVEL_TYPES)
    require_pixels(image, "x")
    return level_from_counts(count_levels(image))


@Operation
def equalizing_table(x: Input) -> Tensor:
    """A gray image's table, as a step by itself for a back end that must merge counts for it."""
    return table_from_counts(count_levels(as_image("x", x, LEVEL_TYPES)))


@operation
def equalize_histogram(x: Input, *, out: Output = None) -> Tensor:
    """A uint8 or uint16 image with its levels spread evenly over the type's range.

    Each channel is equalised by itself. A flat one stays as it is.
    """
    return for_each_plane(
        lambda plane: look_up(plane.tensor, table_from_counts(count_levels(plane))), x
    )
