"""What operands.cl needs to know of an expression, and of where its arrays lie."""

import math
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from pycompute._backends.opencl.families.elementwise.launchers import DENSE, moves_of
from pycompute._backends.opencl.families.expressions.picking import WORDS, picks_in, picks_listed
from pycompute._backends.opencl.families.expressions.printing import statements
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue, scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Code, Define, type_name
from pycompute._graph.expressions import Term
from pycompute._graph.tensors import BOOL, F32, F64, I64, U8, U32, U64, DType

MOST_ARGUMENTS = 120  # of 8 bytes, beside a kernel's own; any device takes 1024 bytes in all
MOST_PIXELS = 16
IS_PICKED = 8
DIVISIONS = ("divide", "sqrt", "floor_divide")


class Body(NamedTuple):
    """What is computed for each element."""

    terms: Sequence[Term]
    numbers: Sequence[Any]
    results: Sequence[int]


def by_value(number: Any, dtype: DType) -> ByValue:
    return scalar(number, U8 if dtype == BOOL else dtype)


def pixels_in(nbytes: int, views: Sequence[ArrayRef], width: int) -> int:
    """So many that the widest array moves these bytes, unless rows are too short for packs."""
    widest = max(view.dtype.itemsize for view in views)
    return min(nbytes // widest, MOST_PIXELS) if width >= MOST_PIXELS else 1


def row_alignment(view: ArrayRef) -> int:
    return view.laid_out(view.shape[:-1], view.strides[:-1]).alignment


def _word(view: ArrayRef, pixels: int) -> str:
    """The widest type that a pack divides into, if all packs are aligned for it."""
    nbytes = math.gcd(pixels * view.shape[-1] * view.dtype.itemsize, max(WORDS))
    is_aligned = row_alignment(view) % nbytes == 0
    is_wider = nbytes in WORDS and nbytes > view.dtype.itemsize
    fits = is_aligned and is_wider and moves_of(view) & DENSE
    return WORDS[nbytes] if fits else type_name(view.dtype)


def _listed(
    name: str, views: Sequence[ArrayRef], first: int, pixels: int, picked: Container[int] = ()
) -> Code:
    return Code(
        f"each({name}{k}, {first + k}, {type_name(view.dtype)}, {_word(view, pixels)},"
        f" {moves_of(view) | IS_PICKED * (k in picked)})"
        for k, view in enumerate(views)
    )


def _dividing(job: Job, terms: Sequence[Term]) -> DType:
    """A float32 quotient or root is correctly rounded if it is taken in float64."""
    divides = any(term.function in DIVISIONS and term.dtype == F32 for term in terms)
    return F64 if divides and not job.device.rounds_division else F32


def describe(
    job: Job, body: Body, inputs: Sequence[ArrayRef], outputs: Sequence[ArrayRef], pixels: int
) -> tuple[list[Any], dict[str, Define]]:
    """The ARGUMENTS and the defines. The arrays' last axis is the channels'."""
    if any(term.dtype == F64 for term in body.terms):
        job.require_float64()
    views = [*inputs, *outputs]
    *lengths, channels = views[0].shape
    numbers = {
        f"number{arguments[0]}": by_value(body.numbers[arguments[0]], dtype)
        for function, dtype, arguments in body.terms
        if function == "number"
    }
    layout = (*lengths, *(each for view in views for each in (view.offset, *view.strides)))
    fits = len(views) + len(numbers) + len(layout) <= MOST_ARGUMENTS
    args = [
        *(view.base_data for view in views),
        *numbers.values(),
        ByValue(layout, I64) if fits else job.table(np.array(layout, I64)).base_data,
    ]
    picks = picks_in(inputs, pixels)
    return args, {
        "INPUTS(each)": _listed("in", inputs, 0, pixels, picks),
        **picks_listed(picks),
        "OUTPUTS(each)": _listed("out", outputs, len(inputs), pixels),
        "NUMBERS": Code(f"{type_name(each.dtype)} {name}," for name, each in numbers.items()),
        "TERMS": statements(body.terms, body.results),
        "LAYOUT_BY_VALUE": len(layout) * fits,
        "AXES": len(lengths),
        "PIXELS": pixels,
        "CHANNELS": channels,
        "INDEX": U32 if views[0].size < 2**31 else U64,
        "DIVIDING": _dividing(job, body.terms),
        # A GPU keeps packs in registers only if it unrolls, which takes a CPU's driver long.
        "EACH_LANE": "for" if job.on_cpu else "UNROLLED_FOR",
    }
