from pycompute._ops.features.edges import canny
from pycompute._ops.features.fast import fast_corners
from pycompute._ops.features.flow import optical_flow

__all__ = ["canny", "fast_corners", "optical_flow"]
