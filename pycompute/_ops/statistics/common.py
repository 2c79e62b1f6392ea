"""What the statistics share: each is one pass over a whole image, with threads of its own."""

from collections.abc import Sequence

from pycompute._graph.nodes import Attribute, Primitive, Write, node
from pycompute._graph.tensors import Tensor
from pycompute._ops.images import Image


def over_whole(
    kernel: Primitive,
    image: Image,
    writes: Sequence[Write],
    nanoseconds: float,
    **params: Attribute,
) -> tuple[Tensor, ...]:
    """Launch a kernel that takes about `nanoseconds` for each byte of the image."""
    cost = nanoseconds * image.tensor.nbytes
    return node(kernel, [image.read()], writes, cost=cost, cuts=None, forks=True, **params)


def require_pixels(image: Image) -> None:
    if not image.tensor.size:
        raise ValueError(f"src must have at least one pixel; got shape {image.tensor.shape}")
