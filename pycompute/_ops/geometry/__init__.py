from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.geometry.padding import pad
from pycompute._ops.geometry.resizing import resize
from pycompute._ops.geometry.warping import remap, warp_affine

__all__ = ["Interpolation", "pad", "remap", "resize", "warp_affine"]
