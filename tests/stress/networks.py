"""Networks in NumPy, with near misses of each layer. `exact=False` may only change rounding."""

import numpy as np

import pycompute as pc
from stress.checks import shuffle_settings
from stress.mutations import pick
from stress.watch import note, progress

# Each step is an expression in x and the input x0, with one choice for each pair of braces.
STEPS = [
    "x @ {w|w.T|plain}",
    "pc.fully_connected(x, {w|plain}, {row|None}, activation={None|'relu'})",
    "pc.conv2d(x[None], filters, {row|None}, padding=1)[0]",
    "pc.conv2d(np.pad(x[None], [(0, 0), {(1, 1)|(2, 0)}, (1, 1), (0, 0)]{|, mode='edge'"
    "|, constant_values=1}), filters)[0]",
    "x {+|-|*} {row|fixed_row|fixed_row|column|x0|x|0.5|-2|0}",
    "{fixed_row|x0|1} - x",
    "x / {3|-0.5|(np.abs(fixed_row) + 1)}",
    "np.{maximum|minimum}(x, {0|0|1|-1|row})",
    "np.clip(x, {0|-1|2}, {6|1})",
    "np.tanh(x)",
    "{x|x|x0} / ({1|1|2} + np.exp({-x|-x|x|-1.702 * x}))",
    "x * np.clip({x|x|x0} + 3, 0, {6|6|5}) / {6|6|3}",
    "{0.5|0.5|1} * x * (1 + np.tanh(0.7978845608 * (x + {0.044715|0.044715|0.1} * x**{3|3|2})))",
    "(x - {x|x|x0}.mean({-1|-1|1}, keepdims=True))"
    " / np.sqrt(x.var({-1|-1|1}, keepdims=True, ddof={0|0|1}) + 0.01){| * row| * row + fixed_row}",
    "x {/|/|*} np.sqrt((x * {x|x|x * x * x}).mean({-1|-1|1}, keepdims=True) + 0.01)",
    "softmax(x, {-1|-1|0|1}, {-1|-1|1})",
    "softmax({x|x0} @ x.swapaxes(1, 2) {* 0.1|/ -8}{| + column| - column.T}, -1, -1) @ {x|x0}",
    "softmax(np.where({past|~past}, x @ x0.swapaxes(1, 2) / 8, {-1e9|0}), -1, {-1|-1|1}) @ x",
    "pc.batch_norm(x, fixed_row, np.abs(fixed_row) + 1, {row|None}, activation={None|'relu'})",
    "x[{::-1|:, ::-1|..., ::-1}]",
    "x.astype(np.float64).astype(np.float32)",
]


def softmax(x, peak_axis, sum_axis):
    powers = np.exp(x - x.max(peak_axis, keepdims=True))
    return powers / powers.sum(sum_axis, keepdims=True)


def _chosen(rng, step):
    parts = step.replace("}", "{").split("{")
    return "".join(pick(rng, each.split("|")) for each in parts)


def _operands(rng, length, width):
    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    fixed = {
        "w": normal(width, width) / width**0.5,
        "filters": normal(width, 3, 3, width) / (3 * width**0.5),
        "fixed_row": normal(width),
    }
    return {name: pc.constant(each) for name, each in fixed.items()} | {
        "x0": normal(16_384 // (length * width) + 1, length, width),  # enough to be fused
        "plain": fixed["w"].T.copy(),
        "row": normal(width),
        "column": normal(length, 1),
        "past": np.tri(length, dtype=bool),
    }


def inexact_pipeline(rng):
    shuffle_settings(rng)
    width = pick(rng, [5, 16, 33])
    operands = _operands(rng, pick(rng, [width, 7, 40]), width)
    steps = [_chosen(rng, pick(rng, STEPS[:3] if rng.random() < 0.2 else STEPS)) for _ in range(5)]
    returned = {5, pick(rng, [5, 5, 1, 2, 3, 4])}

    def network(**arrays):
        values = [arrays["x0"]]
        for step in steps:
            values.append(eval(step, globals(), arrays | {"x": values[-1]}))
        return tuple(values[at] for at in returned)

    note(steps, returned, operands["x0"])
    progress["calls"] += 1
    results = pc.pipeline(network, exact=False)(**operands)
    for got, wanted in zip(results, network(**operands), strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if np.isfinite(wanted).all():
            np.testing.assert_allclose(got, wanted, rtol=0, atol=2e-3 * abs(wanted).max(initial=1))
