"""The activation functions, as options of the layers."""

from enum import StrEnum
from typing import Any, NamedTuple

from pycompute._graph.nodes import Attribute
from pycompute._graph.operation import public
from pycompute._graph.tensors import Input
from pycompute._ops.nn.common import as_float32
from pycompute._ops.options import as_choice, as_threshold, code_of


class Function(StrEnum):
    """In the order of csrc/nn/activate.h, after its NONE."""

    RELU = "relu"
    RELU6 = "relu6"
    CLIP = "clip"
    LEAKY_RELU = "leaky_relu"
    SIGMOID = "sigmoid"
    TANH = "tanh"
    SOFTPLUS = "softplus"
    SOFTSIGN = "softsign"
    ELU = "elu"
    GELU = "gelu"
    SILU = "silu"
    HARD_SIGMOID = "hard_sigmoid"
    HARD_SWISH = "hard_swish"
    ABS = "abs"
    SQUARE = "square"
    SQRT = "sqrt"
    LINEAR = "linear"


_DEFAULTS: dict[str, tuple[float, ...]] = {
    "clip": (-float("inf"), float("inf")),
    "leaky_relu": (0.01,),
    "tanh": (1, 1),
    "elu": (1,),
    "hard_sigmoid": (0.2, 0.5),
    "linear": (1, 0),
}


@public
class Activation(NamedTuple):
    """An activation function by name, with its parameters; None is a parameter's default.

    `clip` goes from a to b; `leaky_relu` has the slope a (0.01); `tanh` is a·tanh(b·x) (1, 1);
    `elu` has the factor a (1); `hard_sigmoid` clips a·x + b (0.2, 0.5); `linear` is a·x + b (1, 0).

    PReLU is `leaky_relu` whose a is a float32 array, with a slope for each channel.
    """

    name: str
    a: Input | None = None
    b: float | None = None


def slopes_of(value: object) -> Any:
    """The slopes of a PReLU; None for any other activation."""
    if not isinstance(value, Activation) or value.name != Function.LEAKY_RELU:
        return None
    axes = getattr(value.a, "ndim", 0)
    return value.a if axes or isinstance(value.a, list | tuple) else None


def activation_params(name: str, value: object) -> dict[str, Attribute]:
    """The kernel parameters `activation` and `activation_ab`. The value may be None."""
    if value is None:
        return {"activation": 0, "activation_ab": (0, 0)}
    given = value if isinstance(value, Activation) else Activation(value)  # type: ignore[arg-type]
    function = as_choice(name, given.name, Function)
    numbers = [*_DEFAULTS.get(function, ()), 0, 0][:2]
    for index, number in enumerate(given[1:]):
        if number is None or number is slopes_of(given):
            continue
        letter = "ab"[index]
        if index >= len(_DEFAULTS.get(function, ())):
            raise ValueError(
                f"{name}.{letter} must be None, since {function} has no {letter}; got {number!r}"
            )
        if function is Function.CLIP:
            numbers[index] = as_threshold(f"{name}.{letter}", number)
        else:
            numbers[index] = as_float32(f"{name}.{letter}", number)
    return {"activation": 1 + code_of(function), "activation_ab": tuple(numbers)}
