"""The activation functions, as options of the layers."""

from enum import StrEnum
from typing import NamedTuple

from pycompute._core.graph import Parameter
from pycompute._core.options import as_choice, as_finite, code_of, to_float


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


class Activation(NamedTuple):
    """An activation function by name, with its parameters; None is a parameter's default.

    `clip` goes from a to b; `leaky_relu` has the slope a (0.01); `tanh` is a·tanh(b·x) (1, 1);
    `elu` has the factor a (1); `hard_sigmoid` clips a·x + b (0.2, 0.5); `linear` is a·x + b (1, 0).
    """

    name: str
    a: float | None = None
    b: float | None = None


def activation_params(name: str, value: object) -> dict[str, Parameter]:
    """The kernel parameters `activation` and `activation_ab`. The value may be None."""
    if value is None:
        return {"activation": 0, "activation_ab": (0, 0)}
    given = value if isinstance(value, Activation) else Activation(value)  # type: ignore[arg-type]
    function = as_choice(name, given.name, Function)
    numbers = [*_DEFAULTS.get(function, ()), 0, 0][:2]
    for index, number in enumerate(given[1:]):
        if number is not None:
            is_bound = function is Function.CLIP and number in _DEFAULTS["clip"]
            numbers[index] = (
                to_float(number) if is_bound else as_finite(f"{name}.{'ab'[index]}", number)
            )
    return {"activation": 1 + code_of(function), "activation_ab": tuple(numbers)}
