"""NumPy functions as pipelines. torch runs the same function, one step at a time."""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import torch
from scipy import special

import pycompute as pc
from benchmarks.gpu.workload import InPlace, Workload, benchmark, random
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


def crossfade(front: Any, back: Any, as_floats: Any, as_bytes: Any) -> Any:
    cover = as_floats(front[..., 3:]) / 255
    return as_bytes(back + cover * (as_floats(front[..., :3]) - back))


@benchmark("RGBA over RGB, uint8", WORDS)
def channels(size: Size) -> Workload:
    args = random("uint8", *size, 4), random("uint8", *size, 3)
    casts = methodcaller("astype", np.float32), methodcaller("astype", np.uint8)
    peer = partial(crossfade, *args, torch.Tensor.float, torch.Tensor.byte)
    ours = pc.pipeline(lambda front, back: crossfade(front, back, *casts))
    return Workload(ours, args, {"torch": peer}, tolerance=1)


def log_normal_band(low: Any, high: Any, log: Any, erf: Any) -> Any:
    return (erf(log(high) * 0.5**0.5) - erf(log(low) * 0.5**0.5)) / 2


@benchmark("log-normal probability, float32", WORDS)
def functions(size: Size) -> Workload:
    args = random("float32", *size).exp(), random("float32", *size).exp()
    peer = partial(log_normal_band, *args, torch.log, torch.erf)
    ours = pc.pipeline(lambda low, high: log_normal_band(low, high, np.log, special.erf))
    return Workload(ours, args, {"torch": peer}, tolerance=1e-5)


def fall(position: Any, speed: Any, force: Any) -> Any:
    speed *= 0.99
    speed += force * 0.01
    position += speed * 0.01
    return position


@benchmark("three updates in place, float32", WORDS)
def updates(size: Size) -> Workload:
    return InPlace(fall, tuple(random("float32", *size) for _ in range(3)), written=2)
