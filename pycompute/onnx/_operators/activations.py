"""Activation functions. Those that a layer can apply by itself go through `activation`."""

import math
from functools import partial
from typing import Literal

import numpy as np

from pycompute._graph.tensors import F32
from pycompute._ops.nn.activations import activation
from pycompute._ops.nn.functions import Activation
from pycompute._symbols.arithmetic import elementwise, ufunc
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import translates
from pycompute.onnx._types import FLOATS, NUMBERS

Approximation = Literal["none", "tanh"]


def activated(x: Symbol, name: str, *numbers: float) -> Symbol:
    return elementwise(partial(activation, function=Activation(name, *numbers)), x)


@translates("Relu", types=NUMBERS)
def relu(x: Symbol) -> Array:
    return activated(x, "relu") if x.dtype == F32 else np.maximum(x, 0)


@translates("Clip", types=NUMBERS, on_host=True)
def clip(
    x: Array,
    least: Array = None,
    most: Array = None,
    *,
    min: float | None = None,
    max: float | None = None,
) -> Array:
    """The bounds were attributes before opset 11."""
    least, most = min if least is None else least, max if most is None else most
    if type(x) is Symbol and x.dtype == F32 and Symbol not in (type(least), type(most)):
        a = -math.inf if least is None else np.asarray(least).item()
        b = math.inf if most is None else np.asarray(most).item()
        if a <= b:
            return activated(x, "relu6") if (a, b) == (0, 6) else activated(x, "clip", a, b)
    x = x if least is None else np.maximum(x, least)
    return x if most is None else np.minimum(x, most)


@translates("LeakyRelu", types=FLOATS)
def leaky_relu(x: Symbol, *, alpha: float = 0.01) -> Array:
    return activated(x, "leaky_relu", alpha) if x.dtype == F32 else prelu(x, alpha)


@translates("PRelu", types=NUMBERS)
def prelu(x: Symbol, slope: Array) -> Array:
    return np.where(x < 0, x * slope, x)


@translates("ThresholdedRelu", types=FLOATS)
def thresholded_relu(x: Symbol, *, alpha: float = 1.0) -> Array:
    return np.where(x > alpha, x, 0)


@translates("Shrink", types=NUMBERS)
def shrink(x: Symbol, *, bias: float = 0.0, lambd: float = 0.5) -> Array:
    return np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0)).astype(x.dtype)


@translates("Elu", types=FLOATS)
def elu(x: Symbol, *, alpha: float = 1.0) -> Array:
    return activated(x, "elu", alpha) if x.dtype == F32 else np.where(x < 0, alpha * np.expm1(x), x)


@translates("Selu", types=FLOATS)
def selu(
    x: Symbol, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Array:
    return gamma * np.where(x < 0, alpha * np.expm1(x), x)


@translates("Celu", types=FLOATS)
def celu(x: Symbol, *, alpha: float = 1.0) -> Array:
    return np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0)


@translates("Sigmoid", types=FLOATS)
def sigmoid(x: Symbol) -> Array:
    return ufunc("expit", x)


@translates("HardSigmoid", types=FLOATS)
def hard_sigmoid(x: Symbol, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    if x.dtype == F32:
        return activated(x, "hard_sigmoid", alpha, beta)
    return np.clip(alpha * x + beta, 0, 1)


@translates("HardSwish", types=FLOATS)
def hard_swish(x: Symbol) -> Array:
    return activated(x, "hard_swish") if x.dtype == F32 else x * hard_sigmoid(x, alpha=1 / 6)


@translates("Swish", types=FLOATS)
def swish(x: Symbol, *, alpha: float = 1.0) -> Array:
    return activated(x, "silu") if x.dtype == F32 and alpha == 1 else x * sigmoid(alpha * x)


@translates("SwiGLU", types=FLOATS)
def swish_gate(gate: Symbol, x: Array, *, alpha: float = 1.0) -> Array:
    return swish(gate, alpha=alpha) * x


@translates("Softplus", types=FLOATS)
def softplus(x: Symbol) -> Array:
    if x.dtype == F32:
        return activated(x, "softplus")
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


@translates("Softsign", types=FLOATS)
def softsign(x: Symbol) -> Array:
    return activated(x, "softsign") if x.dtype == F32 else x / (1 + abs(x))


@translates("Mish", types=FLOATS)
def mish(x: Symbol) -> Array:
    return x * np.tanh(softplus(x))


@translates("Gelu", types=FLOATS)
def gelu(x: Symbol, *, approximate: Approximation = "none") -> Array:
    if x.dtype == F32:
        return activated(x, "gelu" if approximate == "none" else "gelu_tanh")
    if approximate == "none":
        return x / 2 * (1 + ufunc("erf", x * math.sqrt(0.5)))
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@translates("GeGLU", types=FLOATS)
def gelu_gate(gate: Symbol, x: Array, *, approximate: Approximation = "none") -> Array:
    return gelu(gate, approximate=approximate) * x
