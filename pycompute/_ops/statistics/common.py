"""What the statistics share: each is one node over a whole image, with threads of its own."""

from collections.abc import Sequence

from pycompute._graph.nodes import Attribute, Primitive, Write, node
from pycompute._graph.tensors import BOOL, Tensor
from pycompute._ops.images import PIXEL_TYPES, Image

COUNTED_TYPES = (*PIXEL_TYPES, BOOL)
STARTING_NANOSECONDS = 200  # which is most of the time in a batch of small images


def over_whole(
    primitive: Primitive,
    image: Image,
    writes: Sequence[Write],
    nanoseconds: float,
    **attributes: Attribute,
) -> tuple[Tensor, ...]:
    """A node that takes about `nanoseconds` for each byte of the image."""
    cost = STARTING_NANOSECONDS + nanoseconds * image.tensor.nbytes
    return node(primitive, [image.read()], writes, cost=cost, cuts=None, forks=True, **attributes)


def require_pixels(image: Image, name: str = "src") -> None:
    if not image.tensor.size:
        raise ValueError(f"{name} must have at least one pixel; got shape {image.tensor.shape}")
