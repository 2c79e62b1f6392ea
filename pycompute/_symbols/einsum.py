"""Einstein's notation, as matrix products of two operands at a time."""

import itertools
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pycompute._symbols.symbol import Array, Symbol, as_symbol, implements

Label = str | int  # a letter, or an axis of the ellipsis, from its end

MOST_OPERANDS = 32
_SUBSCRIPTS = re.compile(r"[A-Za-z]*(\.\.\.[A-Za-z]*)?")


class Factor(NamedTuple):
    """Its labels differ, and none of its axes has length 1."""

    values: Any
    labels: list[Label]

    def arranged(self, labels: Sequence[Label]) -> Any:
        """With an axis for each of the labels, of length 1 for those that it lacks."""
        turned = self.values.transpose([self.labels.index(x) for x in labels if x in self.labels])
        return turned[tuple([slice(None) if each in self.labels else None for each in labels])]

    def summed(self, kept: Collection[Label]) -> "Factor":
        axes = tuple([axis for axis, label in enumerate(self.labels) if label not in kept])
        if not axes:
            return self
        total = as_symbol(self.values.sum(axes)).astype(self.values.dtype)
        return Factor(total, [label for label in self.labels if label in kept])

    def in_memory_order(self) -> list[Label]:
        return [self.labels[axis] for axis in self.values.order]


def parse_equation(equation: str, operands: int) -> tuple[list[str], str]:
    """The subscripts of each operand, and those of the result."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    inputs = left.split(",")
    if len(inputs) != operands or operands > MOST_OPERANDS:
        raise ValueError(f"the equation must name {operands} operands, and at most {MOST_OPERANDS}")
    if not all(map(_SUBSCRIPTS.fullmatch, [*inputs, result])):
        raise ValueError("subscripts must be letters, with at most one ellipsis")
    if not arrow:
        result = "..." + "".join(sorted([x for x in set(left) - set(",.") if left.count(x) == 1]))
    letters = result.replace("...", "")
    if len(set(letters)) < len(letters) or not set(letters) <= set(left):
        raise ValueError("each of the result's letters must appear once there, and in an operand")
    return inputs, result


def _labels(subscripts: str, unnamed: int) -> list[Label]:
    before, ellipsis, after = subscripts.partition("...")
    return [*before, *range(-unnamed if ellipsis else 0, 0), *after]


def _factor(x: Symbol, subscripts: str, lengths: dict[Label, int]) -> Factor:
    """Notes the lengths of its labels. One that is repeated walks along a diagonal."""
    labels = _labels(subscripts, x.ndim - len(subscripts.replace("...", "")))
    if len(labels) != x.ndim:
        raise ValueError(f"the subscripts {subscripts!r:.100} do not fit the shape {x.shape}")
    strides: dict[Label, int] = {}
    for label, length, stride in zip(labels, x.shape, x.strides, strict=True):
        known = lengths.setdefault(label, length)
        if length != x.shape[labels.index(label)] or (length != known and 1 not in (length, known)):
            raise ValueError(f"the shape {x.shape} does not fit other axes with its subscripts")
        if length != 1:
            lengths[label], strides[label] = length, strides.get(label, 0) + stride
    shape = tuple([lengths[label] for label in strides])
    return Factor(Symbol(x.root, x.offset, shape, tuple(strides.values())), list(strides))


def _product(a: Factor, b: Factor, kept: Collection[Label], lengths: Mapping[Label, int]) -> Factor:
    a, b = a.summed({*kept, *b.labels}), b.summed({*kept, *a.labels})
    shared = [label for label in a.in_memory_order() if label in b.labels]
    batch, inner = [x for x in shared if x in kept], [x for x in shared if x not in kept]
    rows, columns = ([x for x in each.in_memory_order() if x not in shared] for each in (a, b))
    labels = batch + rows + columns
    if not inner or not (rows or columns):
        return Factor(a.arranged(labels + inner) * b.arranged(labels + inner), labels + inner)

    def matrices(factor: Factor, down: list[Label], across: list[Label]) -> Any:
        sides = [math.prod([lengths[label] for label in side]) for side in (down, across)]
        return factor.arranged(batch + down + across).reshape(*[lengths[x] for x in batch], *sides)

    product = matrices(a, rows, inner) @ matrices(b, inner, columns)
    return Factor(product.reshape([lengths[label] for label in labels]), labels)


@implements(np.einsum)
def _einsum(equation: str, *operands: Array) -> Array:
    """Each step multiplies the pair whose product is the smallest."""
    inputs, output = parse_equation(equation, len(operands))
    lengths: dict[Label, int] = {}
    factors = [_factor(as_symbol(x), own, lengths) for x, own in zip(operands, inputs, strict=True)]
    wanted = _labels(output, sum([type(label) is int for label in lengths]))
    if not all(lengths.values()):
        return np.zeros([lengths[label] for label in wanted], operands[0].dtype)

    def needed_after(pair: tuple[int, int]) -> set[Label]:
        others = [each.labels for at, each in enumerate(factors) if at not in pair]
        return {*factors[pair[0]].labels, *factors[pair[1]].labels} & set(wanted).union(*others)

    while len(factors) > 1:
        pairs = itertools.combinations(range(len(factors)), 2)
        i, j = min(pairs, key=lambda pair: math.prod([lengths[x] for x in needed_after(pair)]))
        kept = needed_after((i, j))
        factors[i] = _product(factors[i], factors[j], kept, lengths).summed(kept)
        del factors[j]
    return factors[0].summed(wanted).arranged(wanted)
