"""An expression's terms as OpenCL C, in the functions of functions.cl. Numbers are only named."""

from collections.abc import Sequence

from pycompute._backends.opencl.lowering.source import Code, type_name
from pycompute._graph.expressions import Term
from pycompute._graph.tensors import BOOL, F16, F32, I64, U32, U64, DType

# A float becomes one of these first, or else an int, and then keeps its low bits.
WHOLE_PARTS = {U32: "long", I64: "long", U64: "ulong"}


def _cast(value: str, source: DType, target: DType) -> str:
    if source == F16:
        return _cast(f"float_from_half({value})", F32, target)
    if target == F16:
        return f"half_from_float({value})"
    if source.kind == "f" and target.kind != "f":
        return f"{WHOLE_PARTS.get(target, 'int')}_from_{type_name(source)}({value})"
    if source.kind == "u" and source.itemsize <= 2 and target == F32:
        return f"float_from_ushort({value})"
    return value


def _value(term: Term, terms: Sequence[Term]) -> str:
    function, dtype, arguments = term
    if function == "input":  # NumPy takes any byte but 0 for true
        return f"in{arguments[0]}.lanes[k]" + " != 0" * (dtype == BOOL)
    if function == "number":
        return f"number{arguments[0]}"
    if function == "place":
        return "first_place + k"
    names, given = ", ".join(f"term{each}" for each in arguments), terms[arguments[-1]].dtype
    if function == "cast":
        return _cast(names, given, dtype)
    return f"{function}_{type_name(given)}({names})"


def statements(terms: Sequence[Term], results: Sequence[int]) -> Code:
    values = [(f"term{at}", term.dtype, _value(term, terms)) for at, term in enumerate(terms)]
    values += [(f"out{k}_value", terms[at].dtype, f"term{at}") for k, at in enumerate(results)]
    return Code(f"const {type_name(dtype)} {name} = {value};" for name, dtype, value in values)
