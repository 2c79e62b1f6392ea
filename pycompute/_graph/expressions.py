"""NumPy's arithmetic as typed terms, which each back end evaluates in one loop.

An `expression` node has these attributes:

- `terms`, in order. The arguments of each are the positions of earlier ones, except that an `input`
  has the position of a read, and a `number` that of one of the `numbers`.
- `results`, the position of each output's term.
- `shape`, to which all inputs broadcast.
- `reduction`, or None.
"""

import math
from typing import Any, NamedTuple

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, SAME, WHOLE, Layout, Read, local
from pycompute._graph.tensors import DType, Shape, Tensor
from pycompute._pycompute import broadcast_read

# What one node may hold. csrc/expression/machine.h has room for it.
MOST_OPERANDS, MOST_NUMBERS, MOST_FUNCTIONS = 16, 48, 72
LEAVES = (
    "input",
    "number",
    "place",
)  # the place is an element's index among those it is reduced with

TRANSCENDENTALS = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tanh"),
    *("arctan", "arctan2", "hypot", "power", "erf", "expit"),
)
NANOSECONDS_PER_TERM_BYTE = 0.01
RELATIVE_COSTS = dict.fromkeys((*TRANSCENDENTALS, "floor_divide", "remainder"), 15) | {
    "divide": 4,
    "sqrt": 4,
    "input": 0,
    "number": 0,
}


class Term(NamedTuple):
    """A function that has NumPy's name and meaning, or a `cast`, or one of the leaves.

    Its arguments share one dtype, apart from the condition of `where`. Only `cast` and `where` see
    float16, and booleans meet only these, comparisons and the bitwise functions.
    """

    function: str
    dtype: DType
    arguments: tuple[int, ...] = ()


class Reduction(NamedTuple):
    function: str
    axes: tuple[int, ...]
    keeps_axes: bool

    def shape_from(self, shape: Shape) -> Shape:
        if self.keeps_axes:
            return tuple([1 if axis in self.axes else n for axis, n in enumerate(shape)])
        return tuple([n for axis, n in enumerate(shape) if axis not in self.axes])


class Expression:
    """Collects terms, each only once."""

    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.numbers: list[Any] = []
        self.terms: list[Term] = []
        self._positions: dict[Term | Tensor, int] = {}

    def add(self, term: Term) -> int:
        position = self._positions.setdefault(term, len(self.terms))
        if position == len(self.terms):
            self.terms.append(term)
        return position

    def add_input(self, tensor: Tensor) -> int:
        if tensor not in self._positions:
            self._positions[tensor] = self.add(Term("input", tensor.dtype, (len(self.tensors),)))
            self.tensors.append(tensor)
        return self._positions[tensor]

    def add_number(self, number: Any, dtype: DType) -> int:
        self.numbers.append(number)
        return self.add(Term("number", dtype, (len(self.numbers) - 1,)))

    def reads(self, shape: Shape, reduction: Reduction | None) -> list[Read]:
        if reduction is None:
            return [broadcast_read(each, shape, Layout.ANY, True) for each in self.tensors]
        return [_reducing_read(each, shape, reduction) for each in self.tensors]

    def cost(self, shape: Shape, written_bytes: int) -> float:
        each = sum([RELATIVE_COSTS.get(name, 1) * dtype.itemsize for name, dtype, _ in self.terms])
        moved = written_bytes + sum([tensor.nbytes for tensor in self.tensors])
        return math.prod(shape) * each * NANOSECONDS_PER_TERM_BYTE + moved * NANOSECONDS_PER_BYTE


def _reducing_read(tensor: Tensor, shape: Shape, reduction: Reduction) -> Read:
    kept = [axis for axis in range(len(shape)) if axis not in reduction.axes]
    follows = [
        None if axis not in kept else axis if reduction.keeps_axes else kept.index(axis)
        for axis in range(len(shape) - tensor.ndim, len(shape))
    ]
    rows, columns = (
        SAME
        if len(shape) == tensor.ndim > axis == follows[axis] and tensor.shape[axis] == shape[axis]
        else WHOLE
        for axis in range(2)
    )
    return local(Read(tensor, rows, columns, Layout.ANY), follows)
