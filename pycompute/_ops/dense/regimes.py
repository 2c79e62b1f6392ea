"""Whether a factorisation or solve runs with lanes across the batch, or blocked, one at a time."""

from collections.abc import Sequence

from pycompute._ops.dense.common import Batched


def works_across_the_batch(name: str, inputs: Sequence[Batched]) -> bool:
    return inputs[0].core[0] <= 32
