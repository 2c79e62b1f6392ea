"""From an expression's terms to the functions that csrc/expression has."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pycompute._graph.expressions import (
    LEAVES,
    MOST_NUMBERS,
    MOST_OPERANDS,
    TRANSCENDENTALS,
    Term,
)
from pycompute._graph.tensors import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    DType,
)
from pycompute._pycompute import DTYPES, kernel_name

# The registers of csrc/expression/machine.h.
FIRST_OUTPUT, PLACE = MOST_OPERANDS, 2 * MOST_OPERANDS
FIRST_NUMBER = PLACE + 1
FIRST_SLOT = FIRST_NUMBER + MOST_NUMBERS

UNSIGNED = {1: U8, 2: U16, 4: U32, 8: U64}
SIGN_MATTERS = ("right_shift", "minimum", "maximum", "less", "less_equal", "floor_divide")
INSTRUCTIONS = (*TRANSCENDENTALS, "floor_divide", "remainder", "left_shift", "right_shift")
BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
COMMUTATIVE = ("add", "multiply", "equal", "not_equal", *BITWISE)
# For a sum whose left or right argument is a product.
WITH_PRODUCTS = {
    "add": ("multiply_add", "multiply_add"),
    "subtract": ("multiply_subtract", "multiply_from"),
}

# Where the sign makes no difference to a cast, these stand for all integers of their size.
CAST_INTEGERS = {1: U8, 2: U16, 4: I32, 8: I64}
DIRECT_CASTS = {
    "i32": "u8 i8 u16 i16 i64 f32 f64",
    "u8": "u16 i32 f32",
    "u16": "u8 i32",
    "i64": "u8 i32 u32 f64",
    "u64": "f64",
    "f16": "f32",
    "f32": "u8 u16 i16 i32 i64 u64 f16 f64",
    "f64": "u8 u16 i32 u32 i64 u64 f32",
}
CASTS_ONE_BY_ONE = ("i64_to_f32", "u64_to_f32", "f64_to_i64", "f64_to_u64")


class Function(NamedTuple):
    names: tuple[str, ...]  # of steps, one for each argument that may be the running value
    size: int  # of a result's element
    lane: int  # of the running value; 0 for an instruction
    reads_memory: bool = False  # it takes no argument from the running value
    writes_memory: bool = False  # its result does not become the running value


def typed(function: str, dtype: DType) -> str:
    if function in BITWISE:
        return function
    if dtype == BOOL or (dtype.kind != "f" and not function.startswith(SIGN_MATTERS)):
        dtype = UNSIGNED[dtype.itemsize]
    return kernel_name(function, dtype)


@functools.cache
def _function(name: str, dtype: DType) -> Function:
    """`dtype` is that of the arguments."""
    size = dtype.itemsize
    if name in INSTRUCTIONS:
        return Function((f"instruction_{typed(name, dtype)}",), size, 0, True, True)
    if name == "load":
        return Function(("step_load",), size, size, reads_memory=True)
    if name == "where":
        return Function(("step_where_mask", "step_where_true", "step_where_false"), size, size)
    plain, reverse = (f"step_{typed(each, dtype)}" for each in (name, f"{name}_reversed"))
    if name.startswith("multiply_"):
        return Function((plain, plain, reverse), size, size)
    is_commutative = name in COMMUTATIVE or (name in ("minimum", "maximum") and dtype.kind != "f")
    return Function((plain, plain if is_commutative else reverse), size, size)


@functools.cache
def _conversion(name: str, source: int, target: int) -> Function:
    """Between elements of these sizes."""
    if name in CASTS_ONE_BY_ONE:
        return Function((f"instruction_{name}",), target, 0, True, True)
    lane = max(source, target)
    return Function((f"step_{name}",), target, lane, source < lane, target < lane)


def _short(dtype: DType) -> str:
    return f"{dtype.kind}{dtype.itemsize * 8}"


@functools.cache
def _casts(source: DType, target: DType) -> tuple[Function, ...]:
    """What leads from one dtype to another."""
    source = U8 if source == BOOL else source
    if source.kind != "f" and target.kind != "f":
        if source.itemsize == target.itemsize:
            return ()
        source = CAST_INTEGERS[source.itemsize] if source.itemsize > target.itemsize else source
        target = CAST_INTEGERS[target.itemsize]
    elif target.kind != "f" and target not in (U32, U64):
        target = CAST_INTEGERS[target.itemsize]
    if _short(source) in DIRECT_CASTS.get(_short(target), "").split():
        name = f"{_short(source)}_to_{_short(target)}"
        return (_conversion(name, source.itemsize, target.itemsize),)
    if F16 in (source, target):
        middle = F32
    elif target == U32:
        middle = I64
    elif source == U32 or (source == F32 and target.itemsize == 8):
        middle = F64
    else:
        middle = I32
    return _casts(source, middle) + _casts(middle, target)


def _with_products(terms: Sequence[Term], results: Sequence[int]) -> list[Term | None]:
    """A sum and its product become one term. None stands for a term that nothing needs."""
    uses = Counter(results)
    joined: list[Term | None] = list(terms)
    for position in reversed(range(len(terms))):
        term = terms[position]
        if not uses[position]:
            joined[position] = None
        elif term.function not in LEAVES:
            uses.update(term.arguments)
    for position, (function, dtype, arguments) in enumerate(terms):
        if function not in WITH_PRODUCTS or dtype.kind != "f" or joined[position] is None:
            continue
        for side in (1, 0):
            product = terms[arguments[side]]
            is_product = product.function == "multiply" and len(set(product.arguments)) == 2
            if is_product and uses[arguments[side]] == 1:
                three = (*product.arguments, arguments[1 - side])
                joined[position] = Term(WITH_PRODUCTS[function][side], dtype, three)
                joined[arguments[side]] = None
                break
    return joined


class Listing:
    """Functions of values. Value `FIRST_SLOT + k` is made by function k, and any lower one is its
    own register. A boolean has several forms: flags, or a mask for lanes of some size.
    """

    def __init__(self, terms: Sequence[Term], results: Sequence[int]) -> None:
        self.functions: list[Function] = []
        self.arguments: list[Sequence[int]] = []
        self.numbers: list[int] = []  # their positions among the node's
        self.number_types: list[int] = []
        self._terms = terms
        self._values: dict[int, int] = {}
        self._masks: dict[int, dict[int, int]] = {}  # by the term's position, then by the lane
        for position, term in enumerate(_with_products(terms, results)):
            if term is not None and term.function not in LEAVES:
                self._add(position, term)

    def emit(self, function: Function, *arguments: int) -> int:
        self.functions.append(function)
        self.arguments.append(arguments)
        return FIRST_SLOT + len(self.functions) - 1

    def copy(self, value: int, dtype: DType) -> int:
        return self.emit(_function("load", dtype), value)

    def value(self, position: int) -> int:
        """As it would lie in an array."""
        if position not in self._values:
            function, dtype, arguments = self._terms[position]
            if function == "number":
                found = self._number(arguments[0], dtype)
            elif dtype == BOOL:
                lane = self._lane_of(position) or 1
                to_flags = _conversion(f"mask{8 * lane}_to_flags", lane, 1)
                found = self.emit(to_flags, self._mask(position, lane))
            else:
                found = PLACE if function == "place" else arguments[0]
            self._values[position] = found
        return self._values[position]

    def _number(self, number: int, dtype: DType) -> int:
        self.numbers.append(number)
        self.number_types.append(DTYPES.index(dtype))
        return FIRST_NUMBER + len(self.numbers) - 1

    def _lane_of(self, position: int) -> int:
        return next(iter(self._masks.get(position, ())), 0)

    def _mask(self, position: int, lane: int) -> int:
        if lane not in self._masks.get(position, ()):
            function, _, arguments = self._terms[position]
            flags = arguments[0] if function == "input" else self.value(position)
            mask = self.emit(_conversion(f"flags_to_mask{8 * lane}", 1, lane), flags)
            self._masks.setdefault(position, {})[lane] = mask
        return self._masks[position][lane]

    def _add(self, position: int, term: Term) -> None:
        name, dtype, arguments = term
        given = self._terms[arguments[-1]].dtype
        if name == "cast":
            value = self.value(arguments[0])
            for function in _casts(given, dtype):
                value = self.emit(function, value)
        elif given == BOOL and name in (*BITWISE, "where"):
            lane = max(map(self._lane_of, arguments)) or 1
            masks = [self._mask(each, lane) for each in arguments]
            self._masks[position] = {lane: self.emit(_function(name, UNSIGNED[lane]), *masks)}
            return
        elif name == "where":
            condition = self._mask(arguments[0], dtype.itemsize)
            value = self.emit(_function(name, dtype), condition, *map(self.value, arguments[1:]))
        elif name == "multiply" and dtype.kind == "f" and arguments[0] == arguments[1]:
            value = self.emit(_function("square", dtype), self.value(arguments[0]))
        else:
            value = self.emit(_function(name, given), *map(self.value, arguments))
        if dtype == BOOL:
            self._masks[position] = {given.itemsize: value}
        else:
            self._values[position] = value
