"""Optical flow."""

import numpy as np

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("optical_flow of 1000 points", [UHD])
@benchmark("optical_flow of 1000 points, ready pyramids", [UHD], ready=True)
def optical_flow(size: Size, ready: bool = False) -> Workload:
    previous = photo(size)
    current = pc.warp_affine(previous, [[1, 0, 5.3], [0, 1, -6.6]], size, border="reflect101")
    points = np.array(pc.fast_corners(previous, 20, max_corners=1000).points)
    images = [pc.gaussian_pyramid(each, 4) if ready else each for each in (previous, current)]
    return beside_the_cpu(pc.optical_flow, *images, points)
