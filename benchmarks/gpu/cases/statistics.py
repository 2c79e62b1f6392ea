"""Counts, sums and extremes of whole images."""

from functools import partial

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

BYTES, WORDS = [(16384, 16384)], [(8192, 8192)]


@benchmark("histogram", BYTES)
def histogram(size: Size) -> Workload:
    src = random("uint8", *size)
    peer = partial(torch.bincount, src.ravel(), minlength=256)
    return Workload(pc.histogram, (src,), {"torch": peer})


@benchmark("integral uint8", WORDS)
def integral(size: Size) -> Workload:
    src = random("uint8", *size) // 8  # so that the peer's signed sums do not wrap
    peers = {"torch": lambda: src.cumsum(1, dtype=torch.int32).cumsum(0, dtype=torch.int32)}
    return Workload(pc.integral, (src,), peers)


@benchmark("mean_stddev float32", WORDS)
def mean_stddev(size: Size) -> Workload:
    src = random("float32", *size)
    peers = {"torch": lambda: torch.std_mean(src, correction=0)[::-1]}
    return Workload(pc.mean_stddev, (src,), peers, tolerance=1e-6)


@benchmark("min_max_location float32", WORDS)
def min_max_location(size: Size) -> Workload:
    src = random("float32", *size)
    peers = {"torch": lambda: (*src.ravel().min(0), *src.ravel().max(0))}
    return Workload(pc.min_max_location, (src,), peers)
