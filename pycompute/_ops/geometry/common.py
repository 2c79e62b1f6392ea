"""The options and checks that the geometry definitions share."""

from enum import StrEnum

from pycompute._graph.nodes import Attribute, Primitive, Read, Write, node
from pycompute._graph.operation import public
from pycompute._graph.tensors import Tensor, as_integers
from pycompute._ops.images import Image


@public
class Interpolation(StrEnum):
    """How a value between pixels is made. Only `resize` takes the last three."""

    NEAREST = "nearest"
    BILINEAR = "bilinear"
    AREA = "area"
    BICUBIC = "bicubic"
    LANCZOS = "lanczos"


def as_lengths(name: str, value: object, count: int, meaning: str) -> tuple[int, ...]:
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"{name} must be {meaning}; got {value!r}")
    if len(value) != count:
        raise ValueError(f"{name} must be {meaning}; got {value!r}")
    lengths = as_integers(name, value)
    if min(lengths) < 0:
        raise ValueError(f"{name} must have no negative entry; got {lengths}")
    return lengths


def as_size(shape: object) -> tuple[int, int]:
    height, width = as_lengths("shape", shape, 2, "a tuple (height, width)")
    return height, width


def check_sides(name: str, height: int, width: int, limit: int) -> None:
    if height > limit or width > limit:
        raise ValueError(
            f"{name} must be at most {limit} pixels high and wide; got {height, width}"
        )


def check_has_pixels(image: Image, size: tuple[int, int]) -> None:
    if not image.tensor.size and all(size):
        raise ValueError(
            f"src must have a pixel to make a result of size {size} from;"
            f" got shape {image.tensor.shape}"
        )


def image_node(
    primitive: Primitive, reads: list[Read], write: Write, cost: float, **attributes: Attribute
) -> Tensor:
    """A node that makes one image, and may be cut at any row and column."""
    return node(primitive, reads, [write], cost=cost, cuts=(1, 1), **attributes)[0]
