"""The entries that a matrix shares with its transposes, and the layouts that were made of them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import DType
from pycompute._ops.sparse.csr import Array, Csr, checked, described
from pycompute._ops.sparse.descriptor import MatrixDescriptor, MatrixType
from pycompute._ops.sparse.layouts import FOR_SOLVING, Builder, Layout
from pycompute._process.forks import fork_safe_lock
from pycompute._pycompute import constant, device_side

# Stored values are never changed in place except by `update`, which holds this.
_lock = fork_safe_lock()


class Storage:
    """A layout is built when it is first needed. With a queue, it lies on that device.

    `chosen` is the descriptor that the user gave, if any.
    """

    def __init__(self, csr: Csr, chosen: MatrixDescriptor | None, queue: Any = None) -> None:
        self.csr, self.chosen, self.queue = csr, chosen, queue
        self.descriptor = chosen or MatrixDescriptor()
        self._layouts: dict[tuple[Builder, bool], Layout] = {}
        self._promoted: dict[DType, Storage] = {}
        self.derived: dict[object, Any] = {}  # from the values, so an update drops it

    def __reduce__(self) -> tuple[Any, ...]:
        if self.queue is not None:
            raise TypeError("a matrix on a device cannot be pickled; pickle the one on the host")
        return _unpickled, (self.csr, self.chosen)

    def copy(self, dtype: DType, queue: Any) -> "Storage":
        return Storage(self.csr._replace(values=self.csr.values.astype(dtype)), self.chosen, queue)

    def promoted(self, dtype: DType) -> "Storage":
        with _lock:
            if dtype not in self._promoted:
                self._promoted[dtype] = self.copy(dtype, self.queue)
            return self._promoted[dtype]

    def layout(self, build: Builder, transposed: bool) -> Layout:
        with _lock:
            if (build, transposed) not in self._layouts:
                layout = self._build(build, self.csr, transposed)
                if self.queue is not None:
                    layout.values, *structure = map(
                        self._upload, (layout.values, *layout.structure)
                    )
                    layout.structure, layout.tables = (
                        tuple(structure),
                        tuple(map(constant, layout.tables)),
                    )
                self._layouts[build, transposed] = layout
            return self._layouts[build, transposed]

    def update(self, values: Array) -> None:
        """In place, since templates hold the layouts' arrays, and only once nothing can fail."""
        with _lock:
            for commit in list(self._replacements(values)):
                commit()

    def _build(self, build: Builder, csr: Csr, transposed: bool) -> Layout:
        descriptor = self.descriptor.copy()
        if build in FOR_SOLVING:  # which, as in cuSPARSE, takes a triangle of a general matrix
            descriptor.matrix_type = MatrixType.TRIANGULAR
        return build(described(csr, descriptor, transposed=transposed))

    def _replacements(self, values: Array) -> Iterator[Callable[[], object]]:
        csr = self.csr._replace(values=values.astype(self.csr.values.dtype, copy=False))
        yield partial(np.copyto, self.csr.values, csr.values)
        yield self.derived.clear
        for (build, transposed), layout in self._layouts.items():
            fresh = self._build(build, csr, transposed)
            yield partial(setattr, layout, "singular_row", fresh.singular_row)
            if fresh.values.size:
                yield self._refill(layout.values, fresh.values)
        for other in self._promoted.values():
            yield from other._replacements(csr.values)

    def _refill(self, array: Any, values: Array) -> Callable[[], object]:
        if self.queue is None:
            return partial(np.copyto, array, values)
        refill: Callable[[], object] = device_side().prepare_refill(array, values)
        return refill

    def _upload(self, array: Array) -> Any:
        return device_side().upload(self.queue, array)


def _unpickled(csr: Csr, chosen: MatrixDescriptor | None) -> Storage:
    """The arrays may be read-only, or lie in buffers that the caller still holds."""
    return Storage(checked(*csr[:3], (csr.rows, csr.columns), 0)._replace(spare=csr.spare), chosen)
