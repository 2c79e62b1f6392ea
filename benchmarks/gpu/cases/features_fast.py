import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("FAST", [UHD])
def fast(size: Size) -> Workload:
    return beside_the_cpu(pc.fast_corners, photo(size), 30, max_corners=50_000)
