"""Attention and layer normalisation, beside torch."""

from functools import partial

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

functional = torch.nn.functional


@benchmark("layer_norm", [(65536, 768)])
def layer_norm(size: Size) -> Workload:
    x, weight = random("float32", *size), random("float32", size[-1])
    peers = {"torch": partial(functional.layer_norm, x, size[-1:], weight)}
    return Workload(pc.layer_norm, (x, weight), peers, tolerance=1e-4)


@benchmark("attention", [(8, 6, 1500, 64), (64, 12, 197, 64)])
def attention(size: Size) -> Workload:
    args = tuple(random("float32", *size) for _ in range(3))
    peers = {"torch": partial(functional.scaled_dot_product_attention, *args)}
    return Workload(pc.attention, args, peers, tolerance=1e-4)
