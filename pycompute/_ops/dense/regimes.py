"""Whether a factorisation or solve runs with lanes across the batch, or blocked, one at a time."""

import math
from collections.abc import Sequence

from pycompute._graph.tensors import F32, F64
from pycompute._ops.dense.common import Batched, batch_of

# Measured with 32-byte vectors: the orders at which the two regimes are about as fast.
VECTOR_BYTES = 32
LARGEST_ORDER = {F32: 48, F64: 32}
LARGEST_ORDER_WITH_MANY_SIDES = 12  # which fill the vectors of the blocked kernels
LARGEST_SHARED_ORDER = 64  # of a matrix that many systems share; MOST_SMALL_ORDER in C
MANY_SIDES = 32
MANY_SYSTEMS = 64


def works_across_the_batch(inputs: Sequence[Batched]) -> bool:
    matrix, *others = inputs
    order, dtype = matrix.core[0], matrix.tensor.dtype
    systems = math.prod(batch_of(inputs))
    if others and math.prod(others[0].core) >= MANY_SIDES * order:
        largest = LARGEST_ORDER_WITH_MANY_SIDES
    elif systems >= MANY_SYSTEMS and math.prod(matrix.batch) == 1:
        largest = LARGEST_SHARED_ORDER
    else:
        largest = LARGEST_ORDER[dtype]
    lanes_in_use = min(systems * dtype.itemsize / VECTOR_BYTES, 1)
    return order <= largest * lanes_in_use
