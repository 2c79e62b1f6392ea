"""What the iterative solvers derive from a matrix, and keep until its values change."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pycompute._graph.nodes import typed
from pycompute._graph.tensors import I64
from pycompute._ops.sparse import layouts
from pycompute._ops.sparse.csr import Array, analyse, described
from pycompute._ops.sparse.descriptor import MIRRORED
from pycompute._ops.sparse.incomplete import ic0, ilu0
from pycompute._ops.sparse.matrix import SparseMatrix
from pycompute._pycompute import Composite, device_side

PADDING = 16  # elements after the weights, so that whole vectors can be loaded

Kept = TypeVar("Kept")


class Scaled(NamedTuple):
    """A matrix over 2**exponent, so that the squares in an iteration stay in range."""

    exponent: int
    typical_exponent: int  # midway between those of its largest and its smallest rows
    values: Any  # in the order of the layout for products; None if they are that layout's own
    weights: Any  # of Jacobi's preconditioner
    reach: int  # how far from the diagonal an entry lies at most


class Table(Composite):
    """A layout's table, which stays on the host beside a device's arrays, so has to be captured."""

    def __init__(self, array: Any) -> None:
        self.array = array


def _kept(a: SparseMatrix, name: object, make: Callable[[SparseMatrix], Kept]) -> Kept:
    derived, key = a._storage.derived, (name, a._transposed, a._conjugated)
    if key not in derived:
        derived[key] = make(a)
    found: Kept = derived[key]
    return found


def beside(a: SparseMatrix, array: Array) -> Any:
    """The array, on the matrix's device if it has one."""
    queue = a._storage.queue
    return array if queue is None else device_side().upload(queue, array)


def arrays_of(a: SparseMatrix, build: layouts.Builder) -> list[Any]:
    layout = a._layout(build)[0]
    tables = layout.tables
    if a._storage.queue is not None:
        tables = _kept(a, build, lambda _: tuple(map(Table, layout.tables)))
    return [layout.values, *layout.structure, *tables]


def product_builder(a: SparseMatrix) -> layouts.Builder:
    return layouts.slices if a._storage.queue is None else layouts.rows


def _scaled(a: SparseMatrix) -> Scaled:
    storage, rows, limits = a._storage, a.shape[0], np.finfo(a.dtype)
    transposed = a._transposed and storage.descriptor.matrix_type not in MIRRORED
    csr = described(storage.csr, storage.descriptor, transposed=transposed)
    writes = [((rows,), a.dtype), ((rows,), limits.dtype), ((2,), limits.dtype), ((), I64)]
    diagonal, sizes, bounds, reach = analyse(typed("survey", limits.dtype), csr[:3], writes)
    widest = limits.maxexp - 3
    typical = min(max(sum(math.frexp(each)[1] for each in bounds.tolist()) // 2, -widest), widest)
    exponent = typical if abs(typical) > limits.maxexp // 8 else 0
    scale, weights = 2.0**-exponent, np.zeros(rows + PADDING, a.dtype)
    with np.errstate(all="ignore"):
        np.divide(1, diagonal * scale, out=weights[:rows])
        # A row without a diagonal is weighted by its largest entry, and an empty one not at all.
        lacking = np.flatnonzero(~np.isfinite(weights))
        if len(lacking):
            others = 1 / (sizes[lacking] * scale)
            weights[lacking] = np.where(np.isfinite(others), others, 1)
        values = beside(a, product_builder(a)(csr).values * scale) if exponent else None
    if a.dtype.kind == "c" and a._layout(product_builder(a))[1]:
        weights = weights.conj()
    return Scaled(exponent, typical, values, beside(a, weights), int(reach))


def scaled(a: SparseMatrix) -> Scaled:
    return _kept(a, "scaled", _scaled)


def _share_blocks(a: SparseMatrix) -> Array:
    values, _, blocks = arrays_of(a, layouts.slices)
    count = len(blocks) - 1
    writes = [((count,), I64), ((4 << count.bit_length(),), I64)]
    return analyse("share_blocks", (values, blocks), writes)[0]


def block_sources(a: SparseMatrix) -> Array:
    """See csrc/sparse/krylov/share_blocks.c."""
    return _kept(a, "sources", _share_blocks)


def incomplete_factors(a: SparseMatrix, name: str) -> tuple[SparseMatrix, ...]:
    """The two factors of `ic0` or `ilu0`, or none if that breaks down."""
    try:
        if name == "ilu0":
            return _kept(a, name, ilu0)
        lower = _kept(a, name, ic0)
    except np.linalg.LinAlgError:
        return ()
    return lower, lower.H
