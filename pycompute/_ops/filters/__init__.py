from pycompute._ops.filters.correlation import filter2d
from pycompute._ops.filters.gaussian import gaussian_blur, gaussian_pyramid, pyramid_down
from pycompute._ops.filters.gradient import derivative, scharr, sobel
from pycompute._ops.filters.rectangle import box_blur, dilate, erode

__all__ = [
    "box_blur",
    "derivative",
    "dilate",
    "erode",
    "filter2d",
    "gaussian_blur",
    "gaussian_pyramid",
    "pyramid_down",
    "scharr",
    "sobel",
]
