"""MKL's sparse BLAS, from its package on PyPI, with handles that are optimised for one use."""

import ctypes
import functools
import importlib.metadata
from collections.abc import Callable
from typing import Any

import numpy as np

PLAIN, ROW_MAJOR, LOWER, NON_UNIT = 10, 101, 40, 50
TYPES = {"general": 20, "symmetric": 21, "triangular": 23}
EXPECTED_CALLS = 100_000


class Descriptor(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


@functools.cache
def library() -> ctypes.CDLL:
    files = importlib.metadata.files("mkl") or []
    return ctypes.CDLL(str(next(each for each in files if "libmkl_rt" in each.name).locate()))


def call(name: str, *args: Any) -> None:
    raw = [
        ctypes.c_void_p(each.ctypes.data) if isinstance(each, np.ndarray) else each for each in args
    ]
    if status := getattr(library(), f"mkl_sparse_{name}")(*raw):
        raise RuntimeError(f"mkl_sparse_{name} returned {status}")


def peer(matrix: Any, kind: str, x: np.ndarray, out: np.ndarray) -> Callable[[], np.ndarray]:
    """The product with a CSR matrix, or for a triangular one, the solution."""
    descriptor, sides = Descriptor(TYPES[kind], LOWER, NON_UNIT), x.size // len(x)
    letter, real = ("s", ctypes.c_float) if x.itemsize == 4 else ("d", ctypes.c_double)
    one, zero = real(1), real(0)
    if kind == "triangular":
        hint, hinted = "set_sv_hint", ()
    else:
        hint, hinted = ("set_mv_hint", ()) if x.ndim == 1 else ("set_mm_hint", (ROW_MAJOR, sides))

    @functools.cache
    def prepared(threads: int) -> Callable[[], int]:
        """The analysis depends on the thread count."""
        handle, starts = ctypes.c_void_p(), matrix.indptr
        arrays = starts, starts[1:], matrix.indices, matrix.data
        call(f"{letter}_create_csr", ctypes.byref(handle), 0, *matrix.shape, *arrays)
        call(hint, handle, PLAIN, descriptor, *hinted, EXPECTED_CALLS)
        call("optimize", handle)
        source, target = (ctypes.c_void_p(each.ctypes.data) for each in (x, out))
        if kind == "triangular":
            name, rest = "trsv", (source, target)
        elif x.ndim == 1:
            name, rest = "mv", (source, zero, target)
        else:
            name, rest = "mm", (ROW_MAJOR, source, sides, sides, zero, target, sides)
        function = getattr(library(), f"mkl_sparse_{letter}_{name}")
        return functools.partial(function, PLAIN, one, handle, descriptor, *rest)

    def run() -> np.ndarray:
        prepared(library().MKL_Get_Max_Threads())()
        return out

    library()  # so that threadpoolctl finds it
    return run
