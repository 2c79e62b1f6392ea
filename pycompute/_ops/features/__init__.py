from pycompute._ops.features.edges import canny
from pycompute._ops.features.fast import fast_corners
from pycompute._ops.features.flow import optical_flow
from pycompute._ops.features.harris import harris_corners, harris_score
from pycompute._ops.features.hog import BlockNorm, hog_descriptor, hog_detect

__all__ = [
    "BlockNorm",
    "canny",
    "fast_corners",
    "harris_corners",
    "harris_score",
    "hog_descriptor",
    "hog_detect",
    "optical_flow",
]
