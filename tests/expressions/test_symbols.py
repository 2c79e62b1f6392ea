"""Symbols give what NumPy gives, through any chain of views."""

import numpy as np
import pytest

import pycompute as pc
from pycompute._graph.operation import Operation
from pycompute._symbols.symbol import Symbol, as_symbol
from support.effort import EMULATED


def random_step(rng, shape):
    ndim, size = len(shape), int(np.prod(shape))
    axis, order = int(rng.integers(ndim)), rng.permutation(ndim).tolist()
    index = tuple(
        slice(*sorted(rng.choice(n + 1, 2, False))) if n > 2 else slice(None) for n in shape
    )
    first = int(rng.choice([n for n in range(1, size + 1) if not size % n]))
    places = rng.integers(-shape[axis], shape[axis], (2, 2))
    widths, mode = rng.integers(0, 3, (ndim, 2)).tolist(), rng.choice(["constant", "reflect"])
    steps = [
        lambda x: x.transpose(order),
        lambda x: x[index],
        lambda x: np.flip(x, axis),
        lambda x: x[..., ::2],
        lambda x: x.reshape(first, -1),
        lambda x: x.reshape(*shape[:axis], -1),
        lambda x: x * 3 - np.flip(x, axis),
        lambda x: np.where(x > 40, x, np.arange(shape[-1])),
        lambda x: x - x.max(axis, keepdims=True),
        lambda x: x.sum(axis)[None],
        lambda x: x.argmin(axis, keepdims=True),
        lambda x: (x % 3).prod(axis, keepdims=True),
    ]
    growing = [
        lambda x: np.broadcast_to(np.expand_dims(x, axis), (*shape[:axis], 2, *shape[axis:])),
        lambda x: np.concatenate([x, x + 1], axis),
        lambda x: np.take(x, places, axis),
        lambda x: np.pad(x, widths, mode),
        lambda x: np.tile(x, [2] * ndim),
        lambda x: np.repeat(x, 3, axis),
    ]
    return rng.choice(steps + growing * (size < 3000 and ndim < 5))


@pytest.mark.parametrize("block", range(1 if EMULATED else 4))
def test_random_chains_agree_with_numpy(block):
    for seed in range(100 * block, 100 * block + 100):
        rng = np.random.default_rng(seed)
        given = expected = rng.integers(0, 100, rng.integers(1, 9, rng.integers(1, 5)))
        steps = []
        for _ in range(6):
            steps.append(random_step(rng, expected.shape))
            expected = steps[-1](expected)

        def definition(tensor, steps=steps):
            x = Symbol.of(tensor)
            for step in steps:
                x = step(x)
            return as_symbol(x).tensor()

        chain = Operation(definition)
        np.testing.assert_array_equal(chain(given), expected, f"seed {seed}")
        folded = pc.pipeline(lambda zero, x, chain=chain: chain(x) + zero)
        zeros = np.zeros((20_000 // expected.size + 1, *expected.shape), int)
        np.testing.assert_array_equal(
            folded(zeros, pc.constant(given))[0], expected, f"seed {seed}"
        )
