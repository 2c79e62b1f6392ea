"""The sparse matrix that users hold."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycompute._graph.operation import public
from pycompute._graph.tensors import DType, Tensor, to_array
from pycompute._ops.sparse.csr import (
    VALUE_TYPES,
    Csr,
    as_values,
    as_vector,
    check_exact,
    checked,
    described,
    tidy,
    wide,
)
from pycompute._ops.sparse.descriptor import MIRRORED, FillMode, MatrixDescriptor, MatrixType
from pycompute._ops.sparse.layouts import Builder, Layout
from pycompute._ops.sparse.storage import Storage
from pycompute._pycompute import (
    Composite,
    Constant,
    device_side,
    find_arrays,
    is_device_array,
    refuse_masked,
)


def _as_descriptor(descriptor: object) -> MatrixDescriptor:
    if not isinstance(descriptor, MatrixDescriptor | None):
        raise TypeError(f"descriptor must be a MatrixDescriptor or None; got {descriptor!r}")
    return MatrixDescriptor() if descriptor is None else descriptor.copy()


def _view(storage: Storage, transposed: bool, conjugated: bool) -> "SparseMatrix":
    matrix = SparseMatrix.__new__(SparseMatrix)
    matrix._adopt(storage, transposed, conjugated)
    return matrix


def _is_on_a_device(x: object) -> bool:
    """Unlike `is_device_array`, also for a pipeline's traced array, which passes for one."""
    arrays = sys.modules.get("pyopencl.array")
    return arrays is not None and isinstance(x, arrays.Array)


def _promoted(x: Any, dtype: DType) -> Any:
    on_device = next((operand.device_array for operand in find_arrays(x)), None)
    if on_device is None:
        check_exact("x", np.asarray(x), dtype)
        return np.asarray(x).astype(dtype)
    return device_side().promoted(on_device, dtype)


def _as_csr(m: Any) -> Any:
    """SciPy would add the repeats of a COO matrix in their own type, however narrow."""
    if getattr(m, "format", None) != "coo" or m.ndim != 2 or m.dtype == wide(m.dtype):
        return m.tocsr()
    check_exact("m", m.data, wide(m.dtype))
    csr = type(m)((m.data.astype(wide(m.dtype)), (m.row, m.col)), shape=m.shape).tocsr()
    if m.dtype in VALUE_TYPES:
        csr.data = csr.data.astype(m.dtype)
    return csr


@public
class SparseMatrix(Composite):
    """A matrix from CSR arrays, which it checks once and copies.

    Columns may be unsorted, and repeats add up. Each kind of use (`spmv`, `spmm` or `spsv`,
    plain or transposed) analyses the matrix the first time, and keeps a layout for it.
    """

    __array_ufunc__ = None  # so that NumPy leaves `x @ a` to this class
    ndim = 2

    def __init__(
        self,
        values: ArrayLike,
        indices: ArrayLike,
        indptr: ArrayLike,
        shape: tuple[int, int],
        descriptor: MatrixDescriptor | None = None,
    ) -> None:
        own = _as_descriptor(descriptor)
        csr = checked(values, indices, indptr, shape, own.index_base)
        if own.matrix_type != MatrixType.GENERAL and csr.rows != csr.columns:
            raise ValueError(f"a {own.matrix_type} matrix must be square; got shape {shape}")
        self._adopt(Storage(csr, None if descriptor is None else own), False, False)

    def _adopt(self, storage: Storage, transposed: bool, conjugated: bool) -> None:
        self._storage, self._transposed, self._conjugated = storage, transposed, conjugated
        self._relatives: dict[tuple[DType, bool, bool], SparseMatrix] = {}

    @classmethod
    def from_scipy(cls, m: Any, descriptor: MatrixDescriptor | None = None) -> "SparseMatrix":
        """From a SciPy sparse matrix or array of any format, whatever the `index_base`."""
        if not hasattr(m, "tocsr"):
            raise TypeError(f"m must be a SciPy sparse matrix or array; got {type(m).__name__}")
        csr, base = _as_csr(m), _as_descriptor(descriptor).index_base
        indices, indptr = (
            each + np.int64(1) if base else each for each in (csr.indices, csr.indptr)
        )
        return cls(csr.data, indices, indptr, csr.shape, descriptor)

    def to_scipy(self) -> Any:
        """The matrix that the descriptor describes, as a `scipy.sparse.csr_array`."""
        from scipy.sparse import csr_array

        return csr_array(self._tidy()[:3], self.shape)

    def to_device(self, queue: Any) -> "SparseMatrix":
        """An independent copy for arrays on a `pyopencl.CommandQueue`'s device."""
        import pyopencl

        if not isinstance(queue, pyopencl.CommandQueue):
            raise TypeError(f"queue must be a pyopencl.CommandQueue; got {type(queue).__name__}")
        return _view(self._storage.copy(self.dtype, queue), self._transposed, self._conjugated)

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, columns)."""
        csr = self._storage.csr
        return (csr.columns, csr.rows) if self._transposed else (csr.rows, csr.columns)

    @property
    def dtype(self) -> DType:
        """float32, float64, complex64 or complex128."""
        dtype: DType = self._storage.csr.values.dtype
        return dtype

    @property
    def descriptor(self) -> MatrixDescriptor:
        """A copy. That of a transposed general or triangular matrix names the other triangle."""
        own = self._storage.descriptor.copy()
        if self._transposed and own.matrix_type not in MIRRORED:
            own.fill_mode = FillMode.UPPER if own.fill_mode == FillMode.LOWER else FillMode.LOWER
        return own

    @property
    def T(self) -> "SparseMatrix":
        """The transpose, which shares this matrix's values."""
        return self._relative(self.dtype, not self._transposed, self._conjugated)

    @property
    def H(self) -> "SparseMatrix":
        """The conjugate transpose, which shares this matrix's values."""
        return self._relative(self.dtype, not self._transposed, not self._conjugated)

    def update_values(self, values: ArrayLike) -> None:
        """Replace the values, in the constructor's order. `.T`, `.H` and kernels see them too."""
        given = as_vector("values", values.get() if is_device_array(values) else values)  # type: ignore[union-attr]
        used, spare = len(self._storage.csr.values), self._storage.csr.spare
        if len(given) not in (used, used + spare):
            raise ValueError(f"values must have {used} entries; got {len(given)}")
        self._storage.update(as_values(given[:used], self.dtype))

    def __matmul__(self, x: Any) -> Any:
        """The product with a vector or an `(n, k)` array, in the dtype that NumPy would give."""
        from pycompute._ops.sparse.products import spmm, spmv

        if isinstance(x, SparseMatrix):
            return NotImplemented
        if not (isinstance(x, Tensor | Constant) or _is_on_a_device(x)):
            refuse_masked(x)
            x = to_array("x", x)
        dtype = np.promote_types(self.dtype, x.dtype) if x.dtype.kind in "biufc" else self.dtype
        matrix = self
        if dtype != self.dtype and dtype in VALUE_TYPES:
            matrix = self._relative(dtype, self._transposed, self._conjugated)
        if x.dtype != dtype and x.dtype.kind in "biufc" and not isinstance(x, Tensor):
            x = _promoted(x, dtype)
        if isinstance(x, np.ndarray) and x.shape[1:] == (1,):
            return spmv(matrix, x[:, 0])[:, None]
        return (spmv if x.ndim == 1 else spmm)(matrix, x)

    def __rmatmul__(self, x: ArrayLike) -> Any:
        return (self.T @ np.transpose(x)).T

    def matvec(self, x: Any) -> Any:
        """`a @ x`."""
        return self @ x

    def rmatvec(self, x: Any) -> Any:
        """`a.H @ x`."""
        return self.H @ x

    def __reduce__(self) -> tuple[Any, ...]:
        return _view, (self._storage, self._transposed, self._conjugated)

    def __repr__(self) -> str:
        turn = ("", ".T", ".H.T", ".H")[self._transposed + 2 * self._conjugated]
        csr, kind = self._storage.csr, self._storage.descriptor.matrix_type
        facts = f"{csr.rows}x{csr.columns}, {self.dtype}, {kind}, {len(csr.values)} entries"
        return f"SparseMatrix({facts}){turn}"

    def _relative(self, dtype: DType, transposed: bool, conjugated: bool) -> "SparseMatrix":
        """They are kept, since each has its own templates."""
        key = dtype, transposed, conjugated
        if key not in self._relatives:
            storage = self._storage if dtype == self.dtype else self._storage.promoted(dtype)
            self._relatives[key] = _view(storage, transposed, conjugated)
        return self._relatives[key]

    def _layout(self, build: Builder) -> tuple[Layout, bool]:
        """A layout, and whether its values stand for their conjugates."""
        kind, transposed = self._storage.descriptor.matrix_type, self._transposed
        conjugated = self._conjugated ^ (transposed and kind == MatrixType.HERMITIAN)
        return self._storage.layout(build, transposed and kind not in MIRRORED), conjugated

    def _tidy(self) -> Csr:
        """New arrays of all of the matrix, with sorted columns and no repeats."""
        storage = self._storage
        csr = tidy(described(storage.csr, storage.descriptor, transposed=self._transposed))
        return csr._replace(values=csr.values.conj()) if self._conjugated else csr


def as_matrix(a: object) -> SparseMatrix:
    if not isinstance(a, SparseMatrix):
        found = repr(a) if isinstance(a, Tensor) else type(a).__name__
        raise TypeError(
            f"a must be a SparseMatrix, such as SparseMatrix.from_scipy(m); got {found}"
        )
    return a
