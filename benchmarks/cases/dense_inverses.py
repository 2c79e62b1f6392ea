"""`det`, `inv`, `qr` and `lstsq`. A size is any batch, and the shape of a matrix."""

from functools import partial

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark

TINY = (100_000, 4, 4)
SQUARES = [TINY, (2000, 16, 16), (4, 4), (512, 512)]
AGREE = relatively_close(1e-3)


def near_permutations(dtype: str, size: Size) -> np.ndarray:
    """Every pivot is about 1, so that no peer's product of them underflows."""
    shuffled = np.eye(size[-1], dtype=dtype)[normal(dtype, *size[:-1]).argsort()]
    return shuffled + normal(dtype, *size, seed=1) / (10 * size[-1])


def workload(name: str, a: np.ndarray) -> Workload:
    peer = partial(getattr(torch.linalg, name), torch.from_numpy(a))
    peers = {"torch": partial(peer, out=peer()), "NumPy": partial(getattr(np.linalg, name), a)}
    return Workload(getattr(pc, name), (a,), peers, agree=AGREE)


@benchmark("det float32", SQUARES, dtype="float32")
@benchmark("det float64", [TINY, SQUARES[-1]], dtype="float64")
def det(size: Size, dtype: str) -> Workload:
    return workload("det", near_permutations(dtype, size))


@benchmark("inv float32", SQUARES, dtype="float32")
@benchmark("inv float64", [TINY, SQUARES[-1]], dtype="float64")
def inv(size: Size, dtype: str) -> Workload:
    return workload("inv", near_permutations(dtype, size))


@benchmark("QR float32", [*SQUARES, (100_000, 3), (40, 20_000)], dtype="float32")
@benchmark("QR float64", [TINY, SQUARES[-1]], dtype="float64")
def qr(size: Size, dtype: str) -> Workload:
    """A large diagonal leaves no doubt about the signs."""
    diagonal = 4 * min(size[-2:]) * np.eye(*size[-2:], dtype=dtype)
    return workload("qr", normal(dtype, *size) + diagonal)


@benchmark("lstsq float32", [(100_000, 32, 4), (32, 4), (100_000, 8), (1024, 512)], dtype="float32")
@benchmark("lstsq float64", [(100_000, 32, 4), (2000, 12)], dtype="float64")
def lstsq(size: Size, dtype: str) -> Workload:
    a, b = normal(dtype, *size), normal(dtype, *size[:-1], 1, seed=1)
    peer = partial(torch.linalg.lstsq, torch.from_numpy(a), torch.from_numpy(b), driver="gels")
    peers = {"torch": partial(peer, out=tuple(peer()))}
    if a.ndim == 2:
        peers["NumPy"] = partial(np.linalg.lstsq, a, b)
    return Workload(pc.lstsq, (a, b), peers, agree=AGREE)
