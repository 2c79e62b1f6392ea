"""NumPy functions as pipelines. torch runs the same function, one step at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

WORDS = [(8192, 8192)]


def axpby(x: Any, y: Any) -> Any:
    return 2.5 * x + 0.75 * y


def polynomial(x: Any) -> Any:
    return (((0.25 * x + 0.75) * x - 1.5) * x + 2) * x - 0.5


def differences(x: Any) -> Any:
    return x[1:, 1:] - x[:-1, :-1]


def squared_error(x: Any, y: Any) -> Any:
    return ((x - y) ** 2).mean()


def column_means(x: Any) -> Any:
    return x.mean(0)


@benchmark("a·x + b·y, float32", WORDS, function=axpby, count=2)
@benchmark("polynomial, float64", WORDS, function=polynomial, dtype="float64")
@benchmark("shifted differences, float32", WORDS, function=differences)
@benchmark("mean squared error, float32", WORDS, function=squared_error, count=2)
@benchmark("column means, float32", WORDS, function=column_means)
def fused(
    size: Size, function: Callable[..., Any], count: int = 1, dtype: str = "float32"
) -> Workload:
    args = tuple(random(dtype, *size) for _ in range(count))
    peers: dict[str, Callable[[], Any]] = {"torch": partial(function, *args)}
    return Workload(pc.pipeline(function), args, peers, tolerance=1e-5)
