"""The best few of each line."""

from pycompute._graph.nodes import Layout, Read, Write, node
from pycompute._graph.tensors import F32, F64, I64, U64, Tensor

RANKED_DTYPES = F32, F64, I64, U64
LONGEST_LINE = 2**32 - 1
NANOSECONDS_PER_SKIPPED, NANOSECONDS_PER_SORTED = 0.2, 10


def ranking_cost(length: int, count: int) -> float:
    if length > LONGEST_LINE:
        raise ValueError(f"at most {LONGEST_LINE} elements can be ranked; got {length}")
    return length * NANOSECONDS_PER_SKIPPED + min(length, 8 * count) * NANOSECONDS_PER_SORTED


def top_k(x: Tensor, count: int, *, largest: bool) -> tuple[Tensor, ...]:
    """The values and indices of the best along the last axis, in order.

    NaN is the largest, and of equal values the earlier comes first.
    """
    assert x.dtype in RANKED_DTYPES
    assert 0 < count <= x.shape[-1]
    shape = (*x.shape[:-1], count)
    return node(
        "top_k",
        [Read(x, layout=Layout.DENSE)],
        [Write(shape, x.dtype, Layout.DENSE), Write(shape, I64, Layout.DENSE)],
        cost=x.size // x.shape[-1] * ranking_cost(x.shape[-1], count),
        cuts=None,
        forks=True,
        largest=int(largest),
    )
