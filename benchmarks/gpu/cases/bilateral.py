"""The bilateral filter, which neither CuPy nor torch has."""

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("bilateral 7×7 of RGB", [UHD], dtype="uint8")
@benchmark("bilateral 7×7 of RGB float32", [UHD], dtype="float32")
def bilateral(size: Size, dtype: str) -> Workload:
    options = {"size": 7, "sigma_color": 30, "sigma_space": 3}
    return beside_the_cpu(pc.bilateral_filter, photo(size, 3, dtype), tolerance=1e-3, **options)
