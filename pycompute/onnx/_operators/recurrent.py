"""Recurrent layers. The inputs of all steps are one product, and a kernel then loops over time."""

import math
from functools import partial
from typing import Literal

import numpy as np

from pycompute._graph.tensors import F32, I64
from pycompute._ops.nn.functions import Function
from pycompute._ops.nn.panels import Panels
from pycompute._ops.nn.recurrent import THRESHOLDED_RELU, CellFunction, recurrent
from pycompute._ops.options import code_of
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.products import matmul
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, Floats, translates

RNN, GRU, LSTM = 1, 3, 4  # their numbers of gates
USUAL_FUNCTIONS = {RNN: ("Tanh",), GRU: ("Sigmoid", "Tanh"), LSTM: ("Sigmoid", "Tanh", "Tanh")}
# Each one's kernel, its default parameters, and how many of those the attributes may set.
FUNCTIONS: dict[str, tuple[Function | None, tuple[float, ...], int]] = {
    "relu": (Function.RELU, (), 0),
    "tanh": (Function.TANH, (1, 1), 0),
    "sigmoid": (Function.SIGMOID, (), 0),
    "affine": (Function.LINEAR, (1, 0), 2),
    "leakyrelu": (Function.LEAKY_RELU, (0.01,), 1),
    "thresholdedrelu": (None, (1,), 1),
    "scaledtanh": (Function.TANH, (1, 1), 2),
    "hardsigmoid": (Function.HARD_SIGMOID, (0.2, 0.5), 2),
    "elu": (Function.ELU, (1,), 1),
    "softsign": (Function.SOFTSIGN, (), 0),
    "softplus": (Function.SOFTPLUS, (), 0),
}


def _unknown_function(_: DTypes, attributes: Attributes) -> str | None:
    unknown = [each for each in attributes["activations"] if each.lower() not in FUNCTIONS]
    return f"with the activation {unknown[0]!r:.50}" if unknown else None


def _functions(names: tuple[str, ...], alphas: Floats, betas: Floats) -> list[CellFunction]:
    """Only a function that has a parameter uses one up."""
    found, given = [], (iter(alphas), iter(betas))
    for name in names:
        function, defaults, count = FUNCTIONS[name.lower()]
        numbers = [
            next(given[at], each) if at < count else each for at, each in enumerate(defaults)
        ]
        code = THRESHOLDED_RELU if function is None else 1 + code_of(function)
        found.append(CellFunction(code, *numbers))
    return found


def _stored(weights: Array, _: Attributes) -> Array:
    is_usual = weights.ndim == 3 and weights.dtype == F32 and weights.size
    return weights.reshape(-1, weights.shape[2]) if is_usual else None


def _shaped(name: str, x: Array, *shape: int) -> Array:
    """Zeros if it is left out."""
    if x is not None and (x.shape, x.dtype) != (shape, F32):
        raise ValueError(f"{name} must be floats of shape {shape}")
    return np.broadcast_to(np.float32(0), shape) if x is None else x


def _input_sums(x: Symbol, weights: Array, bias: Array) -> Array:
    """`(steps, sequences, *bias.shape)`."""
    if not isinstance(weights, Panels):
        weights = _shaped("W", weights, *bias.shape, x.shape[2]).reshape(bias.size, -1).T
    product = matmul(x.reshape(-1, x.shape[2]), weights)
    if product.shape[1] != bias.size:
        raise ValueError(f"W must have shape {(*bias.shape, x.shape[2])}")
    return (product + bias.reshape(-1)).reshape(*x.shape[:2], *bias.shape)


def _layer(
    gates: int,
    x: Symbol,
    weights: Array,
    recurrence: Array,
    biases: Array = None,
    lengths: Array = None,
    first_hidden: Array = None,
    first_memory: Array = None,
    peepholes: Array = None,
    *,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    activations: tuple[str, ...] = (),
    clip: float = math.inf,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int | None = None,
    input_forget: Flag = 0,
    layout: Flag = 0,
    linear_before_reset: int = 0,
) -> tuple[Array, ...]:
    if (
        x.ndim != 3
        or recurrence.ndim != 3
        or not recurrence.size
        or not x.shape[2]
        or not clip >= 0
    ):
        raise ValueError("X and R must have three axes and a width, and clip must not be negative")
    x = x.swapaxes(0, layout)
    steps, sequences, _ = x.shape
    directions, width = 1 + (direction == "bidirectional"), hidden_size or recurrence.shape[2]
    columns, each = gates * width, len(USUAL_FUNCTIONS[gates])
    functions = _functions(
        activations or USUAL_FUNCTIONS[gates] * directions, activation_alpha, activation_beta
    )
    if len(functions) < each * directions:
        raise ValueError(f"it needs {each * directions} activations")
    recurrence = _shaped("R", recurrence, directions, columns, width)
    biases = _shaped("B", biases, directions, 2 * columns)
    shape = (sequences, directions) if layout else (directions, sequences)
    firsts = [
        _shaped("an initial state", state, *shape, width).swapaxes(0, layout)[:, :, None]
        for state in (first_hidden, first_memory)[: 1 + (gates == LSTM)]
    ]
    states: Array = np.concatenate(firsts, 2)
    outputs: Array
    if steps and sequences:
        extra = None
        if gates == LSTM and peepholes is not None:
            extra = _shaped("P", peepholes, directions, 3 * width)
        bias = biases[:, :columns] + biases[:, columns:]
        if gates == GRU and linear_before_reset:
            bias = np.concatenate([bias[:, :-width], biases[:, 2 * width : columns]], 1)
            extra = biases[:, -width:]
        given = (
            _input_sums(x, weights, bias),
            recurrence,
            states,
            _lengths(lengths, steps, sequences),
        )
        made = recurrent(
            [as_symbol(array).dense().tensor() for array in (*given, extra) if array is not None],
            [functions[at * each : (at + 1) * each] for at in range(directions)],
            reverse=direction == "reverse",
            clip=clip,
            couples_gates=bool(input_forget),
            resets_after=bool(linear_before_reset),
        )
        outputs, states = map(Symbol.of, made)
    else:
        outputs = np.empty((steps, sequences, directions, width), F32)
    lasts = [states[:, :, at].swapaxes(0, layout) for at in range(len(firsts))]
    return outputs.swapaxes(0, 1) if layout else outputs.swapaxes(1, 2), *lasts


def _lengths(given: Array, steps: int, sequences: int) -> Array:
    """One that is negative or too long is an `IndexError`."""
    if given is None:
        return np.full(sequences, steps, I64)
    if given.shape != (sequences,):
        raise ValueError(f"sequence_lens must have shape ({sequences},)")
    return np.take(
        as_symbol(np.arange(steps + 1, dtype=I64)), np.where(given < 0, steps + 1, given), 0
    )


for _name, _gates in {"RNN": RNN, "GRU": GRU, "LSTM": LSTM}.items():
    _register = translates(_name, types=(F32,), check=_unknown_function, stores={1: _stored})
    _register(partial(_layer, _gates))
