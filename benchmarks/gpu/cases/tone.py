"""Levels and contrast, which no GPU peer has."""

from typing import Any

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu
from benchmarks.images import UHD, deep_photo, photo
from benchmarks.workload import Size


@benchmark("otsu_level uint8", [UHD], operation=pc.otsu_level, picture=photo)
@benchmark("otsu_level uint16", [UHD], operation=pc.otsu_level, picture=deep_photo)
@benchmark("equalize_histogram uint8", [UHD], operation=pc.equalize_histogram, picture=photo)
@benchmark("clahe uint8", [UHD], operation=pc.clahe, picture=photo)
@benchmark("clahe uint16", [UHD], operation=pc.clahe, picture=deep_photo)
def tone(size: Size, operation: Any, picture: Any) -> Workload:
    return beside_the_cpu(operation, picture(size))
