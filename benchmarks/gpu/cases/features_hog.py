import numpy as np

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, photo
from benchmarks.workload import Size


@benchmark("hog_descriptor", [UHD])
def descriptor(size: Size) -> Workload:
    return beside_the_cpu(pc.hog_descriptor, photo(size), tolerance=1e-4)


@benchmark("hog_detect", [UHD])
def detect(size: Size) -> Workload:
    blocks = pc.hog_descriptor(photo(size))
    weights = np.random.default_rng(0).standard_normal((15, 7, 36), np.float32)
    return beside_the_cpu(pc.hog_detect, blocks, weights, 0, threshold=20, max_detections=4096)
