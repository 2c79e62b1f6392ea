"""The sparse matrix that users hold."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycompute._graph.operation import public
from pycompute._graph.tensors import DType, Tensor, to_array
from pycompute._ops.sparse.csr import (
    VALUE_TYPES,
    Array,
    Csr,
    as_values,
    as_vector,
    check_exact,
    checked,
    count_described,
    described,
    described_diagonal,
    tidy,
    wide,
)
from pycompute._ops.sparse.descriptor import MIRRORED, FillMode, MatrixDescriptor, MatrixType
from pycompute._ops.sparse.layouts import Builder, Layout
from pycompute._ops.sparse.storage import Storage
from pycompute._pycompute import (
    Composite,
    Constant,
    as_integer,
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


def _from_scipy(m: Any, base: int) -> tuple[Any, Any, Any, Any]:
    """The constructor's arrays and shape."""
    if not hasattr(m, "tocsr"):
        raise TypeError(
            "a SparseMatrix is made from a SciPy sparse matrix or array, or from values, indices,"
            f" indptr and shape; got one {type(m).__name__}"
        )
    if m.ndim != 2:
        raise ValueError(f"a SciPy sparse array must have two axes; got shape {m.shape}")
    csr = _as_csr(m)
    indices, indptr = (each + np.int64(1) if base else each for each in (csr.indices, csr.indptr))
    return csr.data, indices, indptr, csr.shape


@public
class SparseMatrix(Composite):
    """A matrix from CSR arrays or a SciPy sparse matrix, which it checks once and copies.

    The latter is `SparseMatrix(m)` or `SparseMatrix(m, descriptor)`, for any format.
    Columns may be unsorted, and repeats add up. Each kind of use (`spmv`, `spmm` or `spsv`,
    plain or transposed) analyses the matrix the first time, and keeps a layout for it.
    """

    __array_ufunc__ = None  # so that NumPy leaves `x @ a` to this class
    ndim = 2

    def __init__(
        self,
        values: Any,
        indices: ArrayLike | MatrixDescriptor | None = None,
        indptr: ArrayLike | None = None,
        shape: tuple[int, int] | None = None,
        descriptor: MatrixDescriptor | None = None,
    ) -> None:
        if isinstance(indices, MatrixDescriptor) and descriptor is None:
            indices, descriptor = None, indices
        own = _as_descriptor(descriptor)
        if indices is None and indptr is None and shape is None:
            values, indices, indptr, shape = _from_scipy(values, own.index_base)
        elif hasattr(values, "tocsr"):
            raise TypeError("a SciPy matrix has its own indices, indptr and shape; give it alone")
        elif indices is None or indptr is None or shape is None:
            raise TypeError("values need all of indices, indptr and shape")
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
        return cls(m, descriptor=descriptor)

    def to_scipy(self) -> Any:
        """The matrix that the descriptor describes, as a `scipy.sparse.csr_array`."""
        from scipy.sparse import csr_array

        return csr_array(self._tidy()[:3], self.shape, copy=True)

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
    def nnz(self) -> int:
        """The number of entries in the described matrix, with stored zeros and repeats."""
        return count_described(self._storage.csr, self._storage.descriptor)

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

    def diagonal(self, k: int = 0) -> Any:
        """A new array of the elements [i, i + k], on the matrix's device if it has one."""
        diagonal, queue = self._diagonal(as_integer("k", k)), self._storage.queue
        return diagonal if queue is None else device_side().upload(queue, diagonal)

    def trace(self, offset: int = 0) -> Any:
        """The sum of `diagonal(offset)`, as a NumPy scalar."""
        diagonal = self._diagonal(as_integer("offset", offset))
        with np.errstate(all="ignore"):
            return self.dtype.type(diagonal.sum(dtype=wide(self.dtype)))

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
        if hasattr(x, "tocsr"):
            raise TypeError(
                f"a SparseMatrix multiplies only dense arrays; got {type(x).__name__}. For a sparse"
                " product, use a.to_scipy()"
            )
        if not (isinstance(x, Tensor | Constant) or _is_on_a_device(x)):
            refuse_masked(x)
            x = to_array("x", x)
        matrix = self._promoted_for(x.dtype)
        if x.dtype != matrix.dtype and not isinstance(x, Tensor):
            x = _promoted(x, matrix.dtype) if np.can_cast(x.dtype, matrix.dtype) else x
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

    def matmat(self, x: Any) -> Any:
        """`a @ x`, for an `(n, k)` array."""
        if len(shape := np.shape(x)) != 2:
            raise ValueError(f"x must have two axes; got shape {shape}")
        return self @ x

    def rmatmat(self, x: Any) -> Any:
        """`a.H @ x`, for an `(n, k)` array."""
        return self.H.matmat(x)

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

    def _promoted_for(self, other: DType) -> "SparseMatrix":
        """The matrix in the dtype that NumPy gives a product with `other`, if there is a kernel."""
        dtype = np.promote_types(self.dtype, other) if other.kind in "biufc" else self.dtype
        if dtype == self.dtype or dtype not in VALUE_TYPES:
            return self
        return self._relative(dtype, self._transposed, self._conjugated)

    def _diagonal(self, offset: int = 0) -> Array:
        """On the host."""
        storage, offset = self._storage, -offset if self._transposed else offset
        diagonal = described_diagonal(storage.csr, storage.descriptor, offset)
        with np.errstate(all="ignore"):
            return (diagonal.conj() if self._conjugated else diagonal).astype(
                self.dtype, copy=False
            )

    def _layout(self, build: Builder) -> tuple[Layout, bool]:
        """A layout, and whether its values stand for their conjugates."""
        kind, transposed = self._storage.descriptor.matrix_type, self._transposed
        conjugated = self._conjugated ^ (transposed and kind == MatrixType.HERMITIAN)
        return self._storage.layout(build, transposed and kind not in MIRRORED), conjugated

    def _tidy(self, part: MatrixDescriptor | None = None) -> Csr:
        """The matrix or a part of it, with sorted columns and no repeats. Do not write to it."""
        csr = described(self._storage.csr, self._storage.descriptor, transposed=self._transposed)
        csr = tidy(csr if part is None else described(csr, part))
        return csr._replace(values=csr.values.conj()) if self._conjugated else csr


def from_checked(csr: Csr, descriptor: MatrixDescriptor, queue: Any) -> SparseMatrix:
    """A matrix that takes over arrays which this package made."""
    return _view(Storage(csr._replace(spare=0), descriptor.copy(), queue), False, False)


def as_matrix(a: object) -> SparseMatrix:
    if not isinstance(a, SparseMatrix):
        found = repr(a) if isinstance(a, Tensor) else type(a).__name__
        raise TypeError(
            f"a must be a SparseMatrix, such as SparseMatrix(m) of SciPy's m; got {found}"
        )
    return a
