"""Harris scores and corners."""

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("harris_score", [UHD])
def harris_score(size: Size) -> Workload:
    return Workload(pc.harris_score, (photo(size),), peers={})


@benchmark("harris_corners", [UHD])
def harris_corners(size: Size) -> Workload:
    return Workload(pc.harris_corners, (photo(size),), peers={})
