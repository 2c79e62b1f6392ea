"""NumPy functions with the decorator, beside the same ones without it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import pycompute as pc
from benchmarks.floors.floor import Pair, floor, microseconds_each
from benchmarks.rounds import take_turns

FLOORS = {4_000_000: 1.5, 250_000: 1.2, 100: 0.5}  # by the number of elements


def lerp(a: Any, b: Any, t: Any) -> Any:
    return a + (b - a) * t


def smoothstep(x: Any) -> Any:
    t = np.clip((x - 0.2) / 0.6, 0, 1)
    return t * t * (3 - 2 * t)


def gelu(x: Any) -> Any:
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def haversine(north: Any, other_north: Any, east: Any) -> Any:
    across = np.cos(north) * np.cos(other_north) * np.sin(east / 2) ** 2
    half = np.sin((north - other_north) / 2) ** 2 + across
    return 12_742 * np.arctan2(np.sqrt(half), np.sqrt(abs(1 - half)))


def momentum(weights: Any, velocity: Any, gradient: Any) -> None:
    velocity *= 0.9
    velocity += gradient + 1e-4 * weights
    weights -= 1e-3 * velocity


def cross_entropy(p: Any, y: Any) -> Any:
    return -(y * np.log(p) + (1 - y) * np.log(1 - p)).mean()


def softmax(rows: Any) -> Any:
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def laplacian(u: Any) -> Any:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def measure(function: Callable[..., Any], size: int) -> Pair:
    side, count = math.isqrt(size), function.__code__.co_argcount
    arrays = np.random.default_rng(0).uniform(0.1, 0.9, (count, side, side)).astype(np.float32)
    fused, others = pc.pipeline(function), arrays.copy()
    ours, theirs = fused(*arrays), function(*others)
    if not np.allclose(*((arrays, others) if ours is None else (ours, theirs)), 1e-3, 1e-5):
        raise SystemExit(f"{function.__name__} disagrees with NumPy")
    calls = [tuple(arrays)] * min(max(1_000_000 // size, 1), 100)
    ours, _, theirs, spread = take_turns(
        lambda: microseconds_each(lambda args: fused(*args), calls),
        {"NumPy": lambda: microseconds_each(lambda args: function(*args), calls)},
        seconds=2,
    )
    return Pair(ours, theirs, spread)


for elements, bound in FLOORS.items():
    for each in (lerp, smoothstep, gelu, haversine, momentum, cross_entropy, softmax, laplacian):
        row = ("programs", each.__name__, f"{elements:,}", "NumPy", "×", bound)
        floor(*row, function=each, size=elements)(measure)
