"""Whether `eigh` and `svd` take matrices many at a time, or one by one."""

from pycompute._pycompute import Node, lowers

# MOST_ORDER in small.h. Up to here the lanes are fast enough even
# for one matrix, so the length of a batch need not choose the method, and changes no result.
LARGEST_ORDER_IN_LANES = 16


@lowers("eigh", "svd")
def spectral(node: Node) -> None:
    is_small = node.reads[0].tensor.shape[-1] <= LARGEST_ORDER_IN_LANES
    node.kernel = node.primitive + ("_small" if is_small else "_single")
