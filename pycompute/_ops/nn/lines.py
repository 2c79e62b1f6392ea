"""What the layers that work along lines or by channel share."""

from __future__ import annotations

from typing import Any

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Attribute,
    Layout,
    Primitive,
    Read,
    Write,
    node,
)
from pycompute._graph.tensors import F32, Tensor, as_tensor
from pycompute._ops.dense.reduction import as_axis
from pycompute._ops.nn.common import as_float32
from pycompute._ops.nn.functions import Function, activation_attributes
from pycompute._ops.options import as_choice

NANOSECONDS_PER_EXP = 0.35
COLUMN_GRANULE = 32  # whole vectors and cache lines


def as_floats(name: str, value: object) -> Tensor:
    return as_tensor(name, value, (F32,), prefer=F32)


def as_rows(name: str, value: object) -> Tensor:
    tensor = as_floats(name, value)
    if not tensor.ndim:
        raise ValueError(f"{name} must have at least one axis; got shape ()")
    return tensor


def per_channel(x: Tensor, *, in_place: bool = False, **values: object) -> list[Read]:
    shape, reads = x.shape[-1:], []
    for name, value in values.items():
        tensor = as_tensor(name, value, (F32,), prefer=F32)
        if tensor.shape != shape:
            raise ValueError(
                f"{name} must have shape {shape}, one for each channel of x of shape {x.shape},"
                f" channels last; got {tensor.shape}"
            )
        reads.append(Read(tensor, WHOLE, WHOLE, Layout.ROWS, in_place))
    return reads


def given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def as_epsilon(value: object) -> float:
    epsilon = as_float32("epsilon", value)
    if epsilon < 0:
        raise ValueError(f"epsilon must not be negative; got {epsilon!r}")
    return epsilon


def function_attributes(function: object) -> dict[str, Attribute]:
    if function is None:
        as_choice("function", function, Function)
    return activation_attributes("function", function)


def cost_of(x: Tensor, arrays: int, exps: float = 0) -> float:
    return arrays * x.nbytes * NANOSECONDS_PER_BYTE + exps * x.size * NANOSECONDS_PER_EXP


def exps_of(attributes: dict[str, Attribute]) -> int:
    """Only the first few functions are mere clamps."""
    return int(attributes["activation"] not in range(4))


def read_lines(x: Tensor, axis: int | None, *, in_place: bool = True) -> Read:
    rows = SAME if x.ndim > 0 and axis != 0 else WHOLE
    columns = SAME if x.ndim > 1 and axis != 1 else WHOLE
    return Read(x, rows, columns, Layout.ROWS, in_place)


def rescale_lines(
    primitive: Primitive, inputs: list[Tensor], axis: object, number: float
) -> Tensor:
    x = inputs[0]
    along = as_axis(axis, x)
    cuts = [*(1,) * (x.ndim - 1), min(COLUMN_GRANULE, max(x.shape[-1], 1))]
    cuts[along] = max(x.shape[along], 1)
    return node(
        primitive,
        [read_lines(each, along, in_place=len(inputs) == 1) for each in inputs],
        [Write(x.shape, F32)],
        cost=cost_of(x, len(inputs) + 2, primitive == "softmax"),
        cuts=tuple(cuts),
        axis=along,
        number=number,
    )[0]
