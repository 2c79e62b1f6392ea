"""The loop over time of a recurrent cell, for other definitions."""

from collections.abc import Sequence
from typing import NamedTuple

from pycompute._graph.nodes import Layout, Read, Write, node, typed
from pycompute._graph.tensors import F32, Tensor

FUNCTIONS_PER_DIRECTION = 3
THRESHOLDED_RELU = -1  # the one code that is not an `activation` attribute's
NANOSECONDS_PER_WEIGHT = 0.05


class CellFunction(NamedTuple):
    code: int
    a: float = 0
    b: float = 0


def recurrent(
    inputs: Sequence[Tensor],
    functions: Sequence[Sequence[CellFunction]],
    *,
    reverse: bool,
    clip: float,
    couples_gates: bool = False,
    resets_after: bool = False,
) -> tuple[Tensor, ...]:
    """The outputs `(steps, sequences, directions, width)`, and the last states.

    The inputs are `sums`, `weights`, `states`, the sequences' int64 lengths, and perhaps `extra`.
    `sums` is `(steps, sequences, directions, gates * width)`: the inputs' products with the biases.
    The number of gates tells a plain cell (1) from a GRU (3) and an LSTM (4). `weights` is
    `(directions, gates * width, width)`, and `states` is `(directions, sequences, 1, width)`, or 2
    with an LSTM's memory. `extra` has an LSTM's peepholes, or the bias of a GRU that `resets_after`
    its product. A second direction runs in reverse, and each has its own `functions`.
    """
    filled = [(*own, *own, *own)[:FUNCTIONS_PER_DIRECTION] for own in functions]
    codes, alphas, betas = zip(*[each for own in filled for each in own], strict=True)
    sums, weights, states = inputs[:3]
    return node(
        typed("recurrent", F32),
        [Read(each, layout=Layout.DENSE) for each in inputs],
        [
            Write((*sums.shape[:3], weights.shape[2]), F32, Layout.DENSE),
            Write(states.shape, F32, Layout.DENSE),
        ],
        cost=sums.size * weights.shape[2] * NANOSECONDS_PER_WEIGHT,
        cuts=None,
        forks=True,
        functions=codes,
        alphas=alphas,
        betas=betas,
        clip=clip,
        reverse=int(reverse),
        couples_gates=int(couples_gates),
        resets_after=int(resets_after),
    )
