"""Harris scores and corners."""

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("harris_score", [UHD])
def harris_score(size: Size) -> Workload:
    return beside_the_cpu(pc.harris_score, photo(size))


@benchmark("harris_corners", [UHD])
def harris_corners(size: Size) -> Workload:
    return beside_the_cpu(pc.harris_corners, photo(size))
