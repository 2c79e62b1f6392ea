"""Arithmetic on strides, which count elements here."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from pycompute._graph.tensors import Shape

remembered = lru_cache(512)  # the same few shapes come again and again


@remembered
def dense_strides(shape: Shape) -> Shape:
    strides, stride = [], 1
    for length in reversed(shape):
        strides.append(stride)
        stride *= length
    return tuple(strides[::-1])


@remembered
def is_dense(shape: Shape, strides: Shape) -> bool:
    expected = 1
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length != 1 and stride != expected:
            return False
        expected *= length
    return True


@remembered
def memory_order(shape: Shape, strides: Shape) -> Shape:
    """The axes from the outermost to the innermost. A broadcast axis keeps its position."""
    walking = [axis for axis, stride in enumerate(strides) if stride]
    ordered = iter(sorted(walking, key=lambda axis: (-abs(strides[axis]), shape[axis] == 1)))
    return tuple([next(ordered) if stride else axis for axis, stride in enumerate(strides)])


def inverse(order: Sequence[int]) -> Shape:
    return tuple(map(order.index, range(len(order))))


def picked(values: Sequence[int], order: Iterable[int]) -> Shape:
    return tuple([values[axis] for axis in order])


def runs_of(shape: Shape, strides: Shape) -> list[tuple[int, int]]:
    """The length and the stride of each run of axes that merge into one."""
    runs: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if length != 1 and runs and runs[-1][1] == length * stride:
            runs[-1] = runs[-1][0] * length, stride
        elif length != 1:
            runs.append((length, stride))
    return runs


def reshaped_strides(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """None if the same elements in the wanted shape are not evenly spaced."""
    runs = runs_of(shape, strides)
    found, left, stride = [], 1, 1
    for length in reversed(wanted):
        if left == 1 and length != 1:
            left, stride = runs.pop()
        if left % length:
            return None
        found.append(stride)
        left, stride = left // length, stride * length
    return tuple(found[::-1])
