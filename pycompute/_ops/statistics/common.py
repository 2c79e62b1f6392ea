"""What the statistics share: each is one pass over a whole image, with threads of its own."""

from collections.abc import Sequence

from pycompute._core.graph import Parameter, Write, launch
from pycompute._core.image import Image
from pycompute._core.tensor import Tensor


def over_whole(
    kernel: str, image: Image, writes: Sequence[Write], nanoseconds: float, **params: Parameter
) -> tuple[Tensor, ...]:
    """Launch a kernel that takes about `nanoseconds` for each byte of the image."""
    cost = nanoseconds * image.tensor.nbytes
    return launch(kernel, [image.read()], writes, cost=cost, cuts=None, forks=True, **params)


def require_pixels(image: Image) -> None:
    if not image.tensor.size:
        raise ValueError(f"src must have at least one pixel; got shape {image.tensor.shape}")
