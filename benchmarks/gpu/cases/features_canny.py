"""Canny's edges."""

from collections.abc import Callable

import numpy as np

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, noise, photo, spiral
from benchmarks.workload import Size


@benchmark("canny", [UHD], picture=photo)
@benchmark("canny, noise", [UHD], picture=noise)
@benchmark("canny, a spiral", [UHD], picture=spiral)
def canny(size: Size, picture: Callable[[Size], np.ndarray]) -> Workload:
    return beside_the_cpu(pc.canny, picture(size), 50, 150)
