"""The forms in which kernels read a matrix. Their structure never depends on its values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pycompute._graph.tensors import BOOL, I32, I64, U8
from pycompute._ops.sparse.csr import Array, Csr, analyse, wide_diagonal

SLICE_ROWS = 8
WIDE_LEVEL = 2048  # rows, on average, from which it pays to solve a level at a time


@dataclass(eq=False, repr=False)
class Layout:
    values: Any
    structure: tuple[Any, ...]
    # These stay on the host, where a device's launcher can see them.
    tables: tuple[Any, ...] = ()
    singular_row: int | None = None

    def check_diagonal(self) -> None:
        if self.singular_row is not None:
            raise np.linalg.LinAlgError(
                f"a is singular: the diagonal of row {self.singular_row}, counting from 0, is zero"
                " or missing"
            )


Builder: TypeAlias = Callable[[Csr], Layout]


def rows(csr: Csr) -> Layout:
    return Layout(csr.values, (csr.indices,), (csr.pointers,))


def runs(csr: Csr) -> Layout:
    """CSR, and the runs that csrc/sparse/pattern.c finds."""
    (lengths,) = analyse("find_runs", csr[:3], [((csr.rows,), U8)])
    return Layout(csr.values, (csr.indices, csr.pointers, lengths))


def _trimmed(values: Array, words: Array, table: Array, count: Array) -> Layout:
    """Builders get room for the worst case. The table's last row says how much they used."""
    table.resize((int(count) + 1, table.shape[1]), refcheck=False)
    words.resize(table[-1, 0], refcheck=False)
    values.resize(table[-1, 1], refcheck=False)
    return Layout(values, (words, table))


def slices(csr: Csr) -> Layout:
    """See csrc/sparse/slices.h."""
    entries = len(csr.values)
    writes = [
        ((entries * 4 // 3 + 1,), csr.values.dtype),
        ((entries + entries // 1000 + 2 * csr.rows + 1,), I32),
        ((csr.rows // SLICE_ROWS + entries // 1000 + 2, 3), I64),
        ((), I64),
    ]
    return _trimmed(*analyse("build_slices", csr[:3], writes, columns=csr.columns))


def _split_diagonal(csr: Csr) -> tuple[Csr, Array, Array, int | None]:
    """The rest of a triangular matrix, its diagonal, an order that solves it, and any zero."""
    diagonal = wide_diagonal(csr)
    with np.errstate(all="ignore"):
        zeros = np.flatnonzero(diagonal.astype(csr.values.dtype) == 0)
        if diagonal.dtype.kind == "c":  # kernels divide by reals, but multiply by these
            diagonal = 1 / diagonal
        diagonal = diagonal.astype(csr.values.dtype, copy=False)
    writes = [(each.shape, each.dtype) for each in (csr.pointers, csr.values, csr.indices)]
    pointers, values, indices, is_upper = analyse("drop_diagonal", csr[:3], [*writes, ((), BOOL)])
    rest = Csr(values[: pointers[-1]], indices[: pointers[-1]], pointers, csr.columns)
    order = np.arange(csr.rows, dtype=I32)[:: -1 if is_upper else 1].copy()
    return rest, diagonal, order, int(zeros[0]) if len(zeros) else None


def _chunks(rest: Csr, order: Array, *, whole: bool = False) -> tuple[Array, Array, Array]:
    """Each row's chunk and its level in that, and each chunk's level among the chunks."""
    writes = [((rest.rows,), I32)] * 4
    chunk, level, stages, _ = analyse("find_chunks", (*rest[:3], order), writes, whole=whole)
    return chunk, level, stages[: chunk.max(initial=-1) + 1]


def _sorted(keys: Array, order: Array) -> tuple[Array, Array]:
    """The rows by their keys, and then as in `order`; and the place where each key's rows end."""
    if not len(keys):
        return order, np.empty(0, I32)
    writes = [(order.shape, I32), ((int(keys.max()) + 1,), I32)]
    order, ends = analyse("sort_rows", (order, keys.astype(I32, copy=False)), writes)
    return order, ends


def _by_level(rest: Csr, order: Array) -> tuple[Array, Array]:
    """The rows, and where each level starts among them."""
    order, ends = _sorted(_chunks(rest, order, whole=True)[1], np.arange(rest.rows, dtype=I32))
    return order, np.concatenate([np.zeros(1, I64), ends])


def schedule(csr: Csr) -> Layout:
    """See csrc/sparse/schedule.h."""
    rest, diagonal, order, singular_row = _split_diagonal(csr)
    chunk, level, stages = _chunks(rest, order)
    # Neighbouring rows keep their data close, so they are given up only if they leave no overlap.
    if csr.rows > 8 * WIDE_LEVEL and 2 * (len(stages) - 1) < 3 * stages.max():
        order, starts = _by_level(rest, order)
        if len(starts) * WIDE_LEVEL < csr.rows:
            chunk, level, stages = _chunks(rest, order)
    ranks = np.empty_like(stages)
    ranks[np.argsort(stages, kind="stable")] = np.arange(len(stages))
    chunk = ranks.take(chunk)
    order, _ = _sorted(np.diff(rest.pointers), order)
    order, _ = _sorted(level, order)
    order, _ = _sorted(chunk, order)
    writes = [
        ((len(rest.values) + csr.rows + 1,), csr.values.dtype),
        ((len(rest.values) + 3 * csr.rows + 1,), I32),
        ((len(stages) + 1, 3), I64),
        ((), I64),
    ]
    layout = _trimmed(
        *analyse("build_schedule", (*rest[:3], order, diagonal, chunk, level), writes)
    )
    layout.singular_row = singular_row
    return layout


def levels(csr: Csr) -> Layout:
    """For a device: CSR whose diagonal follows the other values, and the rows by level."""
    rest, diagonal, order, singular_row = _split_diagonal(csr)
    order, starts = _by_level(rest, order)
    values = np.concatenate([rest.values, diagonal])
    return Layout(values, (rest.indices, order), (rest.pointers, starts), singular_row)


FOR_SOLVING = (schedule, levels)
