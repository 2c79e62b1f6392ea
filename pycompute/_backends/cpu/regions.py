"""Kernels that count the runs of a mask in int32."""

from pycompute._ops.regions.masks import check_pixel_count
from pycompute._pycompute import Node, lowers


@lowers("label", "regions", "contours")
def whole_mask(node: Node) -> None:
    check_pixel_count(node.reads[0].tensor.shape)
