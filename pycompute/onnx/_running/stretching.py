"""Tracing takes as long as a short sentence does, so three traces are stretched to other lengths.

That is sound while each shape in the model is linear in the length, and no comparison of shapes
comes out another way. A trace therefore lists its `margins`: integers that must be linear, and keep
their sign. Strides and sizes are then at most quadratic, so three lengths give them exactly.
Whatever fits no such rule must be equal in all three traces.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pycompute.onnx._reading.nodes import OnnxNode
from pycompute.onnx._running.recipes import Cost
from pycompute.onnx._values import describe_known

MOST_SAMPLES = MOST_FITS = 8  # that are kept
MOST_MISFITS = 4  # in a row, after which a segment stops trying

# The shapes that these give are sums, products or exact quotients of those that they get.
ON_SHAPES = frozenset(
    [
        "Shape",
        "Size",
        "Gather",
        "Slice",
        "Concat",
        "Reshape",
        "Flatten",
        "Squeeze",
        "Unsqueeze",
        "Transpose",
        "Expand",
        "Split",
        "Output",
        "Add",
        "Sub",
        "Mul",
        "Neg",
        "Where",
        "Equal",
        "Less",
        "Greater",
        "Max",
        "Min",
    ]
)
ON_SYMBOLS = ON_SHAPES | frozenset(
    [
        "Div",
        "Pow",
        "Sqrt",
        "Exp",
        "Log",
        "Erf",
        "Tanh",
        "Sigmoid",
        "Relu",
        "Gelu",
        "Swish",
        "Clip",
        "Reciprocal",
        "Sin",
        "Cos",
        "Cast",
        "CastLike",
        "IsNaN",
        "Not",
        "And",
        "Or",
        "LessOrEqual",
        "GreaterOrEqual",
        "ReduceMean",
        "ReduceSum",
        "ReduceMax",
        "MatMul",
        "Gemm",
        "Softmax",
        "LayerNormalization",
        "RMSNormalization",
        "DynamicQuantizeLinear",
        "MatMulInteger",
    ]
)


def _comparisons(node: OnnxNode, given: Sequence[Any], is_known: bool) -> Iterator[Any]:
    """The differences whose signs the node may look at. Text is for what must not change."""
    name, first = node.operator.name, given[0]
    if name == "Slice" and len(given) > 2:
        starts, ends, axes, steps = (
            None if e is None else e.tolist() for e in [*given, None, None][1:5]
        )
        for at, (start, end) in enumerate(zip(starts or (), ends or (), strict=True)):
            length = first.shape[at if axes is None else axes[at]]
            yield from (start, end, end - start, length - abs(start), length - abs(end))
            yield from (length + end - start, end - length - start)
            yield repr((length, start, end)) if steps and steps[at] != 1 else None
    elif name == "Slice" or (name == "Split" and len(given) < 2):
        yield repr(first.shape[node.attributes["axis"]] if name == "Split" else first.shape)
    elif name == "Gather" and type(given[1]) is np.ndarray and given[1].size:
        length = first.shape[node.attributes["axis"]] if hasattr(first, "shape") else 1
        yield from (length + int(given[1].min()), length - int(given[1].max()))
        yield describe_known(given[1].astype(float)) if is_known else None
    elif is_known and name in ("Equal", "Less", "Greater", "Max", "Min"):
        yield from np.ravel(first.astype(float) - given[-1]).astype(int).tolist()
        yield repr(given) if len(given) > 2 else None


def margins_of(node: OnnxNode, given: Sequence[Any], results: Sequence[Any]) -> tuple[Any, ...]:
    is_known = type(results[0]) is np.ndarray
    if node.operator.name not in (ON_SHAPES if is_known else ON_SYMBOLS):
        known = [describe_known(each) for each in given if type(each) is np.ndarray]
        return (repr([known, [getattr(each, "shape", None) for each in given]]),)
    values = [describe_known(each) if is_known else each.shape for each in results]
    return *values, *_comparisons(node, given, is_known)


class Sample(NamedTuple):
    key: Any
    margins: Any
    recipe: Any


class Misfit(Exception):
    pass


Curve = Callable[[int], Any]


def _polynomial(lengths: Sequence[int], values: Sequence[Any], degree: int) -> Curve:
    """Through three points, in Newton's form."""
    (a, b, c), (first, second, third) = lengths, values
    if type(first) is Cost:
        slope = (second - first) / (b - a)
        bend = ((third - second) / (c - b) - slope) / (c - a)
        return lambda length: abs(first + (length - a) * (slope + (length - b) * bend))
    slope, rest = divmod(second - first, b - a)
    bend, other_rest = divmod(third - first - slope * (c - a), (c - a) * (c - b))
    if rest or other_rest or (bend and degree < 2):
        raise Misfit
    return lambda length: first + (length - a) * (slope + (length - b) * bend)


def _curve(lengths: Sequence[int], values: Sequence[Any], degree: int) -> Curve | None:
    """For nested tuples. None if they do not change."""
    first, second, third = values
    kind = type(first)
    if kind is not type(second) or kind is not type(third):
        raise Misfit
    if first == second == third:
        return None
    if kind is int or kind is Cost:
        return _polynomial(lengths, values, degree)
    if not isinstance(first, tuple) or not len(first) == len(second) == len(third):
        raise Misfit
    if kind is tuple and all(type(item) is int for each in values for item in each):
        return _shape_curve(tuple(lengths), tuple(values), degree)
    return _tuple_curve(lengths, values, degree)


@lru_cache(256)
def _shape_curve(lengths: Sequence[int], values: Sequence[Any], degree: int) -> Curve:
    """The same few shapes come again and again."""
    return lru_cache(1)(_tuple_curve(lengths, values, degree))


def _tuple_curve(lengths: Sequence[int], values: Sequence[Any], degree: int) -> Curve:
    first, kind = values[0], type(values[0])
    parts = enumerate([_curve(lengths, each, degree) for each in zip(*values, strict=True)])
    changing = [(at, curve) for at, curve in parts if curve is not None]

    def evaluate(length: int) -> Any:
        items = list(first)
        for at, curve in changing:
            items[at] = curve(length)
        return tuple.__new__(kind, items)

    return evaluate


def _integers(value: Any) -> list[int]:
    if type(value) is int:
        return [value]
    return [each for item in value for each in _integers(item)] if isinstance(value, tuple) else []


def _side(margin: int) -> int:
    """A length of 1 broadcasts, and one of -1 is left to a reshape."""
    return min(max(margin, -2), 2)


class Fit:
    """The length is the integer at `position` in a key."""

    def __init__(self, samples: Sequence[Sample], position: int) -> None:
        self._position, self._first = position, samples[0]
        lengths = [_integers(each.key)[position] for each in samples]
        keys, margins, recipes = zip(*samples, strict=True)
        self._key, self._recipe = _curve(lengths, keys, 2), _curve(lengths, recipes, 2)
        _curve(lengths, margins, 1)
        points = {each for each in zip(*map(_integers, margins), strict=True) if len({*each}) > 1}
        self._margins = [(_polynomial(lengths, each, 1), _side(each[0])) for each in points]
        if any(len({*map(_side, each)}) > 1 for each in points) or _is_cubic(margins):
            raise Misfit

    def recipe(self, key: Any, integers: list[int]) -> Any:
        """None unless the key lies on its line, and on the same side of every margin."""
        length = integers[self._position] if self._position < len(integers) else 0
        if self._key is None or self._key(length) != key:
            return None
        if any(_side(margin(length)) != side for margin, side in self._margins):
            return None
        return self._first.recipe if self._recipe is None else self._recipe(length)


def _is_cubic(margins: Sequence[Any]) -> bool:
    """Whether more than two axes of any array change."""
    shapes = [
        pair
        for nodes in zip(*margins[:2], strict=True)
        for pair in zip(*nodes, strict=True)
        if type(pair[0]) is tuple
    ]
    return any(sum(a != b for a, b in zip(*pair, strict=True)) > 2 for pair in shapes)


class Stretcher:
    """What one segment has learnt."""

    def __init__(self) -> None:
        self._samples: list[Sample] = []
        self._fits: list[Fit] = []
        self._misfits = 0

    @property
    def is_learning(self) -> bool:
        return self._misfits < MOST_MISFITS

    def recipe(self, key: Any) -> Any:
        integers = _integers(key) if self._fits else []
        return next(filter(None, (fit.recipe(key, integers) for fit in self._fits)), None)

    def learn(self, sample: Sample | None) -> None:
        """None is for a trace that cannot be stretched."""
        if sample is None:
            self._misfits += 1
            return
        # Those that first differ at the same place may lie on one line. The batch comes first.
        own, lines = _integers(sample.key), dict[int, dict[int, Sample]]()
        for other in self._samples:
            pairs = enumerate(zip(own, _integers(other.key), strict=False))
            for position, length in [(at, b) for at, (a, b) in pairs if a != b][:1]:
                lines.setdefault(position, {})[length] = other
        self._samples = [*self._samples, sample][-MOST_SAMPLES:]
        position = max([at for at, others in lines.items() if len(others) > 1], default=-1)
        try:
            if position >= 0:
                fit = Fit([sample, *list(lines[position].values())[-2:]], position)
                self._fits, self._misfits = [fit, *self._fits][:MOST_FITS], 0
        except Misfit:
            self._misfits += 1
