"""Numbers as kernels take them: by value, so that a run can change them without an upload.

Launchers compute with `Number`s as definitions do. Comparisons choose the recipe, and `float`,
`int` and NumPy pin them, which makes a new recipe for each value.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pycompute._graph.tensors import F32, DType
from pycompute._pycompute import Number, array_of


@dataclass(frozen=True, eq=False)
class ByValue:
    """One kernel argument: a scalar, a vector or a struct of one type."""

    numbers: tuple[Any, ...]
    dtype: DType

    @property
    def varies(self) -> bool:
        return any(type(each) is Number for each in self.numbers)

    def tobytes(self) -> bytes:
        """Of the present values. What is too large for a float becomes an infinity."""
        values = [each.value if type(each) is Number else each for each in self.numbers]
        return array_of(values, self.dtype).tobytes()

    def padded(self, nbytes: int) -> "ByValue":
        zeros = (0,) * (nbytes // self.dtype.itemsize - len(self.numbers))
        return ByValue(self.numbers + zeros, self.dtype)


def scalar(number: float, dtype: DType = F32) -> ByValue:
    return ByValue((number,), dtype)


def scalars(numbers: Iterable[float], dtype: DType = F32) -> list[ByValue]:
    return [scalar(each, dtype) for each in numbers]
