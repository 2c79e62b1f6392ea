"""Models of one node, and inputs for those that index, pool regions and recur."""

import numpy as np

from pycompute.onnx import load
from support.models import assert_as_reference, model, node
from support.numpy_oracle import random_values


def one_node(operator, *inputs, outputs=1, opset=21, stored=(), **attributes):
    """The model and its feed. An input may be None, and those that are `stored` are weights."""
    arrays = {f"x{at}": np.asarray(each) for at, each in enumerate(inputs) if each is not None}
    names = " ".join(f"x{at}" if f"x{at}" in arrays else "_" for at in range(len(inputs)))
    weights = {f"x{at}": arrays.pop(f"x{at}") for at in stored}
    results = " ".join(f"y{at}" for at in range(outputs))
    nodes = [node(f"{results} = {operator} {names}", **attributes)]
    return model(nodes, arrays, results, opset, **weights), arrays


def run(*args, **options):
    proto, feed = one_node(*args, **options)
    return load(proto).run(None, feed)


def check(*args, **options):
    assert_as_reference(*one_node(*args, **options))


def values(dtype, *shape):
    """With many ties, and the ends of the type's range."""
    return random_values(np.random.default_rng(shape), shape, np.dtype(dtype))


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def integers(low, high, *shape):
    return np.random.default_rng(shape).integers(low, high, shape)


def regions(count, channels=11, dtype="f4"):
    """Two images, and boxes of which some stick out, with the image of each."""
    corners = floats(count, 2) * 5 + 4
    boxes = np.hstack([corners, corners + abs(floats(2, count).T) * 7])
    return floats(2, channels, 9, 12).astype(dtype), boxes.astype(dtype), integers(0, 2, count)


def cell_inputs(operator, *, steps=5, sequences=3, width=13, directions=1):
    """All of them, with sequences of different lengths."""
    columns = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * width
    states = floats(2, directions, sequences, width)
    inputs = [
        floats(steps, sequences, 6),
        floats(directions, columns, 6) / 3,
        floats(directions, columns, width) / width**0.5,
        floats(directions, 2 * columns) / 3,
        (steps - np.arange(sequences, dtype="i4") * 2) % (steps + 1),
        states[0],
    ]
    return [*inputs, states[1], floats(directions, 3 * width)] if operator == "LSTM" else inputs
