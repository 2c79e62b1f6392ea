"""Arrays as indices."""

from pycompute._pycompute import Node, lowers


@lowers("take")
def take(node: Node) -> None:
    """The kernel checks the indices in any case."""
    del node.attributes["is_in_range"]
