"""What users and the tuner may change about how a kernel is launched."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._ops.options import as_choice
from pycompute._pycompute import as_integer

Choice: TypeAlias = tuple[int, ...]
Choices: TypeAlias = Mapping[str, Choice]  # by the name of what is chosen

SIMD_WIDTHS = (1, 2, 4, 8, 16)
MAX_GROUPS = 2**31 - 1


class FetchPolicy(StrEnum):
    """Which columns each of the work-items that share a row reads."""

    GLOBAL_STRIDED = "global_strided"
    GLOBAL_CONTIGUOUS = "global_contiguous"
    LOCAL = "local"


@dataclass(frozen=True)
class RowWiseReductionParameters:
    """The shape of the kernel behind `gemv` and `reduce`.

    Each of `num_groups_0` work-groups takes `local_size_0` rows at a time. `local_size_1`
    work-items, a power of two, share a row, and each loads `simd_width` elements at once.
    """

    simd_width: int
    local_size_0: int
    local_size_1: int
    num_groups_0: int
    fetch_policy: str

    def __post_init__(self) -> None:
        for name in ("simd_width", "local_size_0", "local_size_1", "num_groups_0"):
            value = as_integer(name, getattr(self, name))
            if not 1 <= value <= MAX_GROUPS:
                raise ValueError(f"{name} must be from 1 to the limit of {MAX_GROUPS}; got {value}")
            object.__setattr__(self, name, value)
        if self.simd_width not in SIMD_WIDTHS:
            raise ValueError(f"simd_width must be 1, 2, 4, 8 or 16; got {self.simd_width}")
        if self.local_size_1.bit_count() != 1:
            raise ValueError(f"local_size_1 must be a power of two; got {self.local_size_1}")
        policy = as_choice("fetch_policy", self.fetch_policy, FetchPolicy)
        object.__setattr__(self, "fetch_policy", policy)


class Settings(NamedTuple):
    """None stands for the stored choice, or else the default."""

    lws_hint: tuple[int, ...] | None = None
    target: GPUTarget | None = None
    rows: RowWiseReductionParameters | None = None
    choices: Choices | None = None
