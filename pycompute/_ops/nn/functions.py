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
    GELU_TANH = "gelu_tanh"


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
    if not isinstance(value, Activation) or value.name != "leaky_relu":
        return None
    axes = getattr(value.a, "ndim", 0)
    return value.a if axes or isinstance(value.a, (list, tuple)) else None


def activation_attributes(name: str, value: object) -> dict[str, Attribute]:
    """The attributes `activation` and `activation_ab`. The value may be None."""
    if value is None:
        return {"activation": 0, "activation_ab": (0, 0)}
    function = as_choice(name, value.name if isinstance(value, Activation) else value, Function)
    defaults = _DEFAULTS.get(function, ())
    numbers = [*defaults, 0, 0][:2]
    for index, number in enumerate(value[1:] if isinstance(value, Activation) else ()):
        if number is None or number is slopes_of(value):
            continue
        letter = "ab"[index]
        if index >= len(defaults):
            raise ValueError(
                f"{name}.{letter} must be None, since {function} has no {letter}; got {number!r}"
            )
        check = as_threshold if function == "clip" else as_float32
        numbers[index] = check(f"{name}.{letter}", number)
    return {"activation": 1 + code_of(function), "activation_ab": tuple(numbers)}


def activation_of(attributes: dict[str, Any]) -> Activation:
    """From a node's attributes, which must name one. Parameters that it lacks are 0."""
    return Activation(list(Function)[attributes["activation"] - 1], *attributes["activation_ab"])
