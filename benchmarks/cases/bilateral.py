from functools import partial

import cv2

import pycompute as pc
from benchmarks.images import SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark


@benchmark("bilateral 7×7 of RGB", SIZES, typical=True, side=7, channels=3)
@benchmark("bilateral 5×5 of RGB", USUAL, side=5, channels=3)
@benchmark("bilateral 9×9 of RGB", USUAL, side=9, channels=3)
@benchmark("bilateral 7×7 of gray", USUAL, side=7, channels=1)
@benchmark("bilateral 7×7 of RGB float32", USUAL, side=7, channels=3, dtype="float32")
@benchmark("bilateral 7×7 of gray float32", USUAL, side=7, channels=1, dtype="float32")
def bilateral(size: Size, side: int, channels: int, dtype: str = "uint8") -> Workload:
    src, out = photo(size, channels, dtype), photo(size, channels, dtype)
    peers = {"OpenCV": partial(cv2.bilateralFilter, src, side, 30, 3, out)}
    options = {"size": side, "sigma_color": 30, "sigma_space": 3}
    return Workload(pc.bilateral_filter, (src,), peers, options, out, tolerance=1)
