import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("FAST", [UHD])
def fast(size: Size) -> Workload:
    return Workload(pc.fast_corners, (photo(size), 30), {}, {"max_corners": 50_000})
