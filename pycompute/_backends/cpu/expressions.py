"""From an expression's terms to the instructions and registers of csrc/expression/machine.h."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pycompute._graph.expressions import MOST_NUMBERS, MOST_OPERANDS, Term
from pycompute._graph.tensors import BOOL, F16, F32, F64, I32, I64, U8, U16, U32, U64, DType
from pycompute._pycompute import DTYPES, Node, kernel_name, lowers

FIRST_OUTPUT, PLACE = MOST_OPERANDS, 2 * MOST_OPERANDS
FIRST_NUMBER = PLACE + 1
FIRST_SLOT = FIRST_NUMBER + MOST_NUMBERS

SLOT_BYTES, FIRST_CACHE_BYTES, LEAST_UNCACHED_BYTES = 4096, 32 << 10, 20 << 20

UNSIGNED = {1: U8, 2: U16, 4: U32, 8: U64}
SIGN_MATTERS = ("right_shift", "minimum", "maximum", "less", "less_equal", "floor_divide")
FIRSTS_OF_PAIRS = ("add", "subtract", "multiply")
# The second half of a pair's name, if the first half gives its left or its right argument.
SECONDS_OF_PAIRS = {
    "add": ("add", "add"),
    "multiply": ("multiply", "multiply"),
    "subtract": ("subtract", "from"),
    "divide": ("divide", None),
}

# Where the sign makes no difference to a cast, these stand for all integers of their size.
CAST_INTEGERS = {1: U8, 2: U16, 4: I32, 8: I64}
DIRECT_CASTS = {
    "i32": "u8 i8 u16 i16 i64 f32 f64",
    "u8": "i32 f32",
    "u16": "u8 i32",
    "i64": "u8 i32 u32 f64",
    "u64": "f64",
    "f16": "f32",
    "f32": "u8 u16 i16 i32 i64 u64 f16 f64",
    "f64": "u8 i32 u32 i64 u64 f32",
}


@functools.cache
def _instruction(function: str, dtype: DType) -> str:
    if function in ("where", "copy") or (dtype.kind != "f" and function not in SIGN_MATTERS):
        dtype = UNSIGNED[dtype.itemsize]
    return kernel_name(f"instruction_{function}", U8 if dtype == BOOL else dtype)


def _short(dtype: DType) -> str:
    return f"{dtype.kind}{dtype.itemsize * 8}"


@functools.cache
def _casts(source: DType, target: DType) -> tuple[tuple[str, int], ...]:
    """The instructions that lead from one dtype to another, and the size of what each gives."""
    source = U8 if source == BOOL else source
    if source.kind != "f" and target.kind != "f":
        if source.itemsize == target.itemsize:
            return ()
        source = CAST_INTEGERS[source.itemsize] if source.itemsize > target.itemsize else source
        target = CAST_INTEGERS[target.itemsize]
    elif target.kind != "f" and target not in (U32, U64):
        target = CAST_INTEGERS[target.itemsize]
    if _short(source) in DIRECT_CASTS.get(_short(target), "").split():
        return ((f"instruction_{_short(source)}_to_{_short(target)}", target.itemsize),)
    if F16 in (source, target):
        middle = F32
    elif target == U32:
        middle = I64
    elif source == U32 or (source == F32 and target.itemsize == 8):
        middle = F64
    else:
        middle = I32
    return _casts(source, middle) + _casts(middle, target)


class Listing:
    """Instructions on values, which get their registers afterwards. Values from `FIRST_SLOT` on
    are made by instructions, and the others are their own registers.
    """

    def __init__(self, numbers: Sequence[Any]) -> None:
        self.steps: list[tuple[str, Sequence[int]]] = []
        self.sizes: dict[int, int] = {}
        self.given_numbers = numbers
        self.numbers: list[Any] = []
        self.number_types: list[int] = []

    def emit(self, instruction: str, size: int, arguments: Sequence[int]) -> int:
        value = FIRST_SLOT + len(self.steps)
        self.steps.append((instruction, arguments))
        self.sizes[value] = size
        return value

    def leaf(self, term: Term) -> int:
        if term.function == "number":
            self.numbers.append(self.given_numbers[term.arguments[0]])
            self.number_types.append(DTYPES.index(term.dtype))
            return FIRST_NUMBER + len(self.numbers) - 1
        if term.function == "place":
            return PLACE
        if term.dtype == BOOL:  # NumPy takes any byte but 0 for true
            return self.emit("instruction_truth", 1, term.arguments)
        return term.arguments[0]

    def cast(self, value: int, source: DType, target: DType) -> int:
        for instruction, size in _casts(source, target):
            value = self.emit(instruction, size, (value,))
        return value


def _pair_up(terms: Sequence[Term], results: Sequence[int]) -> list[Term | None]:
    """Two steps of arithmetic become one term. None stands for a term that nothing needs."""
    uses = Counter(results)
    paired: list[Term | None] = list(terms)
    for position in reversed(range(len(terms))):
        if not uses[position]:
            paired[position] = None
        elif terms[position].function not in ("input", "number"):
            uses.update(terms[position].arguments)
    for position, term in enumerate(paired):
        if term is None or term.dtype.kind != "f":
            continue
        for side, second in enumerate(SECONDS_OF_PAIRS.get(term.function, ())):
            inner = term.arguments[side]
            first = paired[inner]
            if second and first and first.function in FIRSTS_OF_PAIRS and uses[inner] == 1:
                arguments = (*first.arguments, term.arguments[1 - side])
                paired[position] = Term(f"{first.function}_{second}", term.dtype, arguments)
                paired[inner] = None
                break
    return paired


def _assign_registers(
    listing: Listing, fixed: dict[int, int], results: Sequence[int]
) -> tuple[list[int], dict[int, int], int]:
    """The packed registers of each step, those of all values, and the number of slots."""
    last_uses = {value: at for at, (_, values) in enumerate(listing.steps) for value in values}
    last_uses.update(dict.fromkeys(results, len(listing.steps)))
    registers, packed, slots = dict(fixed), [], 0
    free: list[int] = []
    for at, (_, arguments) in enumerate(listing.steps):
        value = FIRST_SLOT + at
        ended = {
            each
            for each in arguments
            if last_uses[each] == at and each >= FIRST_SLOT and each not in fixed
        }
        # A result can take an argument's place only if its elements are as large.
        free += [registers[each] for each in ended if listing.sizes[each] == listing.sizes[value]]
        if value not in fixed:
            registers[value] = free.pop() if free else FIRST_SLOT + slots
            slots = max(slots, registers[value] - FIRST_SLOT + 1)
        free += [registers[each] for each in ended if listing.sizes[each] != listing.sizes[value]]
        named = [registers.get(each, each) for each in (value, *arguments, *arguments, *arguments)]
        packed.append(int.from_bytes(bytes(named[:4]), "little"))
    return packed, registers, slots


def _tile_bytes(node: Node, slots: int) -> int:
    """Short tiles keep all streams from memory moving at once, and long ones start fewer loops."""
    arrays = [*node.outputs, *[read.tensor for read in node.reads]]
    if sum([each.nbytes for each in arrays]) > LEAST_UNCACHED_BYTES:
        return SLOT_BYTES // 4
    return SLOT_BYTES if (slots + len(arrays)) * SLOT_BYTES < FIRST_CACHE_BYTES else SLOT_BYTES // 2


@lowers("expression")
def expression(node: Node) -> None:
    terms, numbers, results, shape, reduction = (
        node.attributes[name] for name in ("terms", "numbers", "results", "shape", "reduction")
    )
    listing = Listing(numbers)
    values: dict[int, int] = {}
    for position, term in enumerate(_pair_up(terms, results)):
        if term is None:
            continue
        if term.function in ("input", "number", "place"):
            values[position] = listing.leaf(term)
            continue
        arguments = [values[each] for each in term.arguments]
        dtype = terms[term.arguments[-1]].dtype
        if term.function == "cast":
            values[position] = listing.cast(arguments[0], dtype, term.dtype)
        else:
            instruction = _instruction(term.function, dtype)
            values[position] = listing.emit(instruction, term.dtype.itemsize, arguments)

    # A result is made in its output. The first may be an input too, so it is written last.
    fixed: dict[int, int] = {}
    made = [values[each] for each in results]
    for index in reversed(range(len(made))):
        value, dtype = made[index], node.outputs[index].dtype
        is_last = value == FIRST_SLOT + len(listing.steps) - 1
        if reduction is not None:
            needs_copy = FIRST_NUMBER <= value < FIRST_SLOT
        else:
            needs_copy = value < FIRST_SLOT or value in fixed or not (index or is_last)
        if needs_copy:
            made[index] = listing.emit(_instruction("copy", dtype), dtype.itemsize, (value,))
        if reduction is None:
            fixed[made[index]] = FIRST_OUTPUT + index
    packed, registers, slots = _assign_registers(listing, fixed, made)
    node.attributes = {
        "count": len(packed),
        "instructions": tuple([instruction for instruction, _ in listing.steps]),
        "registers": tuple(packed),
        "slots": slots,
        "number_count": len(listing.numbers),
        "numbers": tuple(listing.numbers),
        "number_types": tuple(listing.number_types),
        "has_place": PLACE in values.values(),
        "tile": _tile_bytes(node, slots)
        // max([term.dtype.itemsize for term in terms] + [*listing.sizes.values()]),
        "ndim": len(shape),
        "shape": shape,
    }
    if reduction is not None:
        node.attributes.update(
            result=registers.get(made[0], made[0]),
            reduced=sum([1 << axis for axis in reduction.axes]),
            keeps_axes=reduction.keeps_axes,
            combine=_instruction(reduction.function, node.outputs[0].dtype),
            fold=_instruction(reduction.function, node.outputs[0].dtype).replace("_", "_fold_", 1),
        )
