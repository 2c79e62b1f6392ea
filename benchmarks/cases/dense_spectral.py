"""`eigh` and `svd`. A size is the batch, the rows, and the columns if they differ."""

from functools import partial
from typing import Any

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark

SQUARES = [(100_000, 3), (100_000, 8), (1000, 16), (1, 3), (1, 16), (1, 24), (1, 64)]
OBLONGS = [(10_000, 16, 3), (1, 2000, 12), (1, 64, 5000)]


@benchmark("eigh float32", SQUARES, dtype="float32")
@benchmark("eigh float64", SQUARES, dtype="float64")
def eigh(size: Size, dtype: str) -> Workload:
    a = normal(dtype, *size, size[1])
    peer = partial(torch.linalg.eigh, torch.from_numpy(a))
    peers = {"torch": partial(peer, out=peer()), "NumPy": partial(np.linalg.eigh, a)}
    return Workload(pc.eigh, (a,), peers, agree=relatively_close(1e-5))


@benchmark("svd float32", SQUARES + OBLONGS, dtype="float32")
@benchmark("svd float64", SQUARES + OBLONGS, dtype="float64")
def svd(size: Size, dtype: str) -> Workload:
    def agree(ours: Any, theirs: Any) -> bool:
        return relatively_close(1e-5)(ours[1], theirs[1])

    a = normal(dtype, *size[:2], size[-1])
    peer = partial(torch.linalg.svd, torch.from_numpy(a), full_matrices=False)
    peers = {
        "torch": partial(peer, out=peer()),
        "NumPy": partial(np.linalg.svd, a, full_matrices=False),
    }
    return Workload(pc.svd, (a,), peers, agree=agree)
