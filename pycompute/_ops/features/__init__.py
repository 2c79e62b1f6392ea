from pycompute._ops.features.edges import canny
from pycompute._ops.features.fast import fast_corners
from pycompute._ops.features.flow import optical_flow
from pycompute._ops.features.harris import harris_corners, harris_score

__all__ = ["canny", "fast_corners", "harris_corners", "harris_score", "optical_flow"]
