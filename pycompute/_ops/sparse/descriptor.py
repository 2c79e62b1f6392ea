"""cuSPARSE's matrix descriptor: which matrix a set of stored entries stands for."""

import dataclasses
from enum import StrEnum

from pycompute._graph.operation import public
from pycompute._ops.options import as_choice
from pycompute._pycompute import as_integer


@public
class MatrixType(StrEnum):
    """How the stored entries make a matrix."""

    GENERAL = "general"
    SYMMETRIC = "symmetric"
    HERMITIAN = "hermitian"
    TRIANGULAR = "triangular"


MIRRORED = (MatrixType.SYMMETRIC, MatrixType.HERMITIAN)


@public
class FillMode(StrEnum):
    """The triangle that counts."""

    LOWER = "lower"
    UPPER = "upper"


@public
class DiagType(StrEnum):
    """Whether the diagonal is the stored one, or all ones."""

    NON_UNIT = "non_unit"
    UNIT = "unit"


_CHOICES: dict[str, type[StrEnum]] = {
    "matrix_type": MatrixType,
    "fill_mode": FillMode,
    "diag_type": DiagType,
}


@public
@dataclasses.dataclass(slots=True)
class MatrixDescriptor:
    """Says what the arrays of a `SparseMatrix` mean. Its attributes may be set, and are checked.

    With L, D and U the stored parts and `lower`: symmetric is L + D + Lᵀ, hermitian is
    L + Re D + Lᴴ, and triangular is L + D. `unit` puts I in place of D. Of a `general` matrix,
    only `spsv` heeds `fill_mode` and `diag_type`. `index_base`, 0 or 1, applies to `indices` and
    `indptr`.
    """

    matrix_type: str = "general"
    fill_mode: str = "lower"
    diag_type: str = "non_unit"
    index_base: int = 0

    def __setattr__(self, name: str, value: object) -> None:
        if name in _CHOICES:
            value = as_choice(name, value, _CHOICES[name])
        elif name == "index_base" and (value := as_integer(name, value)) not in (0, 1):
            raise ValueError(f"index_base must be 0 or 1; got {value}")
        object.__setattr__(self, name, value)

    def copy(self) -> "MatrixDescriptor":
        """An independent descriptor with the same settings."""
        return dataclasses.replace(self)
