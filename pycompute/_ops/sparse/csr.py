"""Checked CSR arrays, which nothing outside this package can reach."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pycompute._graph.nodes import Primitive, Read, Write, node
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import (
    BOOL,
    C64,
    C128,
    F32,
    F64,
    I32,
    I64,
    U64,
    DType,
    Shape,
    Tensor,
    list_dtypes,
    to_array,
)
from pycompute._ops.sparse.descriptor import (
    MIRRORED,
    DiagType,
    FillMode,
    MatrixDescriptor,
    MatrixType,
)
from pycompute._pycompute import as_integer, is_device_array, refuse_masked, run_unrecorded

Array: TypeAlias = np.ndarray[Any, Any]

VALUE_TYPES = (F32, F64, C64, C128)
MAX_LENGTH = 2**31 - 1  # of an axis


class Csr(NamedTuple):
    """Zero-based, with int32 indices and int64 pointers. Columns may be unsorted or repeated."""

    values: Array
    indices: Array
    pointers: Array
    columns: int
    spare: int = 0  # entries that the caller's arrays had after the last row

    @property
    def rows(self) -> int:
        return len(self.pointers) - 1

    def row_of_each_entry(self) -> Array:
        return np.repeat(np.arange(self.rows, dtype=I32), np.diff(self.pointers))


def _one_pass(
    primitive: Primitive,
    inputs: Sequence[Tensor],
    writes: Sequence[tuple[Shape, DType]],
    **attributes: float,
) -> tuple[Tensor, ...]:
    cost = sum(each.size for each in inputs)
    reads, results = [Read(each) for each in inputs], [Write(*each) for each in writes]
    return node(primitive, reads, results, cost=cost, cuts=None, **attributes)


_analysis: Operation[...] = Operation(_one_pass)


def analyse(
    primitive: Primitive,
    inputs: Sequence[Array],
    writes: Sequence[tuple[Shape, DType]],
    **attributes: float,
) -> tuple[Array, ...]:
    """Run a C kernel now, into new arrays. These kernels trust their inputs, so are not public."""
    results: tuple[Array, ...] = run_unrecorded(
        lambda: _analysis(primitive, inputs, writes, **attributes)
    )
    return results


def as_vector(name: str, value: Any) -> Array:
    if is_device_array(value):
        raise TypeError(f"{name} must be on the host; move the matrix with to_device(queue)")
    refuse_masked(value)
    array = to_array(name, value)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one axis; got shape {array.shape}")
    return array


def wide(dtype: DType) -> DType:
    """The type in which repeated entries add up."""
    return np.promote_types(dtype, F64)


def check_exact(name: str, array: Array, dtype: DType) -> None:
    """Refuse integers that a float type would round."""
    bits = np.finfo(dtype).nmant + 1
    if array.dtype.kind not in "iu" or not array.size:
        return
    if max(int(array.max()), -int(array.min())) <= 2**bits:
        return
    sizes = np.abs(array if array.dtype.kind == "u" else array.astype(I64)).astype(U64)
    lowest_bits = np.maximum(sizes & np.negative(sizes), 1)
    rounded = sizes // lowest_bits >= 2**bits
    if rounded.any():
        raise ValueError(
            f"{name} holds the integer {array[rounded][0]}, which {dtype} would round; convert it"
            " with astype if that is meant"
        )


def as_values(value: object, dtype: DType | None = None) -> Array:
    """A copy. Integers and bools become float64, as they do in a product with floats."""
    array = as_vector("values", value)
    own = F64 if array.dtype.kind in "biu" else array.dtype.newbyteorder("=")
    if own not in VALUE_TYPES:
        raise TypeError(f"values must be {list_dtypes(VALUE_TYPES)}; got dtype {array.dtype}")
    check_exact("values", array, own if dtype is None else dtype)
    if dtype is None:
        return np.array(array, own)
    if not np.can_cast(own, dtype, "same_kind"):
        raise TypeError(f"values must be real, since the matrix is {dtype}; got {own}")
    try:
        with np.errstate(over="raise", under="ignore"):
            return np.array(array, dtype)
    except FloatingPointError:
        raise ValueError(f"values must fit the matrix's dtype, {dtype}; one is too large") from None


def _as_positions(name: str, value: object) -> Array:
    """A copy, so that what is checked is what is kept."""
    array = as_vector(name, value)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must hold integers; got dtype {array.dtype}")
    return np.array(array) if array.size else np.empty(0, I32)


def _as_shape(shape: Any) -> tuple[int, int]:
    shape = shape.tolist() if isinstance(shape, np.ndarray) else shape
    if not isinstance(shape, Sequence) or len(shape) != 2:
        raise ValueError(f"shape must be (rows, columns); got {shape!r}")
    rows, columns = (as_integer("each length in shape", length) for length in shape)
    if not (0 <= rows <= MAX_LENGTH and 0 <= columns <= MAX_LENGTH):
        raise ValueError(
            f"shape must have lengths from 0 to the limit of {MAX_LENGTH}; got {shape}"
        )
    return rows, columns


def _check_pointers(indptr: Array, rows: int, count: int, base: int) -> None:
    if len(indptr) != rows + 1:
        raise ValueError(f"indptr must have {rows + 1} entries for {rows} rows; got {len(indptr)}")
    if indptr[0] != base:
        raise ValueError(f"indptr[0] is {indptr[0]}, but must be the index_base, {base}")
    falls = indptr[1:] < indptr[:-1]
    if falls.any():
        at = int(falls.argmax()) + 1
        raise ValueError(f"indptr[{at}] is {indptr[at]}, below the {indptr[at - 1]} before it")
    if int(indptr[rows]) > count + base:
        raise ValueError(
            f"indptr[{rows}] is {indptr[rows]}, but {count} entries end at {count + base}"
        )


def checked(values: object, indices: object, indptr: object, shape: object, base: int) -> Csr:
    rows, width = _as_shape(shape)
    given, columns = as_vector("values", values), _as_positions("indices", indices)
    pointers = _as_positions("indptr", indptr)
    if len(columns) != len(given):
        raise ValueError(f"indices has {len(columns)} entries and values has {len(given)}")
    _check_pointers(pointers, rows, len(given), base)
    used = int(pointers[rows]) - base
    numbers, columns = as_values(given[:used]), columns[:used]
    if len(columns) and (int(columns.min()) < base or int(columns.max()) >= width + base):
        at = int(((columns < base) | (columns >= np.int64(width + base))).argmax())
        raise ValueError(
            f"indices[{at}] is {columns[at]}, outside the {width} columns that start at the"
            f" index_base, {base}"
        )
    columns, pointers = columns.astype(I32, copy=False), pointers.astype(I64, copy=False)
    if base:
        columns -= 1
        pointers -= 1
    return Csr(numbers, columns, pointers, width, len(given) - used)


def _description(descriptor: MatrixDescriptor, transposed: bool) -> dict[str, int]:
    """See csrc/sparse/describe.c."""
    kind = descriptor.matrix_type
    is_mirrored = kind in MIRRORED
    has_triangle = kind != MatrixType.GENERAL
    return {
        "side": has_triangle * (1 if descriptor.fill_mode == FillMode.LOWER else -1),
        "unit": has_triangle and descriptor.diag_type == DiagType.UNIT,
        "upright": is_mirrored or not transposed,
        "turned": is_mirrored or transposed,
        "conjugated": (kind == MatrixType.HERMITIAN) * (-1 if transposed else 1),
    }


def count_described(stored: Csr, descriptor: MatrixDescriptor) -> int:
    if descriptor.matrix_type == MatrixType.GENERAL:
        return len(stored.values)
    writes, attributes = [((stored.rows + 1,), I64)], _description(descriptor, False)
    return int(analyse("count_described", stored[:3], writes, **attributes)[0][-1])


def described(stored: Csr, descriptor: MatrixDescriptor, *, transposed: bool = False) -> Csr:
    """The general matrix that a descriptor makes of stored entries, or its transpose.

    It may be `stored` itself.
    """
    if descriptor.matrix_type == MatrixType.GENERAL and not transposed:
        return stored
    attributes = _description(descriptor, transposed)
    rows, columns = (stored.rows, stored.columns)[:: -1 if transposed else 1]
    (pointers,) = analyse("count_described", stored[:3], [((rows + 1,), I64)], **attributes)
    count = (int(pointers[-1]),)
    if count == stored.values.shape and not (attributes["turned"] or attributes["unit"]):
        return stored
    writes = [(count, stored.values.dtype), (count, I32), ((rows + 1,), I64)]
    values, indices, _ = analyse("fill_described", (*stored[:3], pointers), writes, **attributes)
    return Csr(values, indices, pointers, columns)


def wide_diagonal(csr: Csr, offset: int = 0) -> Array:
    """The entries whose column is `offset` more than their row, with repeats added up."""
    length = min(csr.rows + min(offset, 0), csr.columns - max(offset, 0))
    dtype = wide(csr.values.dtype)
    if length <= 0:
        return np.empty(0, dtype)
    return analyse("sum_diagonal", csr[:3], [((length,), dtype)], offset=offset)[0]


def described_diagonal(stored: Csr, descriptor: MatrixDescriptor, offset: int) -> Array:
    """The `wide_diagonal` of the matrix that a descriptor makes of stored entries."""
    kind = descriptor.matrix_type
    if kind == MatrixType.GENERAL:
        return wide_diagonal(stored, offset)
    inside = -abs(offset) if descriptor.fill_mode == FillMode.LOWER else abs(offset)
    diagonal = wide_diagonal(stored, inside)
    if offset == 0 and descriptor.diag_type == DiagType.UNIT:
        return np.ones_like(diagonal)
    if offset != inside and kind == MatrixType.TRIANGULAR:
        return np.zeros_like(diagonal)
    if offset == 0 and kind == MatrixType.HERMITIAN:
        return diagonal.real.astype(diagonal.dtype)
    return diagonal.conj() if offset != inside and kind == MatrixType.HERMITIAN else diagonal


def tidy(csr: Csr) -> Csr:
    """With ascending columns in each row, and repeats added up. It may be `csr` itself."""
    if analyse("is_tidy", csr[:3], [((), BOOL)])[0]:
        return csr
    for _ in range(2):  # each transposition keeps the order of what it gathers
        csr = described(csr, MatrixDescriptor(), transposed=True)
    rows = csr.row_of_each_entry()
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (csr.indices[1:] != csr.indices[:-1]) | (rows[1:] != rows[:-1])
    if is_first.all():
        return csr
    firsts = np.flatnonzero(is_first)
    pointers = np.searchsorted(firsts, csr.pointers).astype(I64)
    with np.errstate(all="ignore"):
        dtype = csr.values.dtype
        sums = np.add.reduceat(csr.values, firsts, dtype=wide(dtype)).astype(dtype)
    return Csr(sums, csr.indices[firsts], pointers, csr.columns)
