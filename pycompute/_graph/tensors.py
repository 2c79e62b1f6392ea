"""Arrays as planners see them: a shape and a dtype, without values."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycompute._pycompute import (
    DTYPES,
    MAX_DIMS,
    Constant,
    Operand,
    Symbol,
    as_host_array,
    as_integer,
    constant,
    find_arrays,
    refuse_masked,
)

if TYPE_CHECKING:
    from pycompute._graph.nodes import Launch

DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

U8, U16, I16, I32, F32, F64, BOOL, I8, U32, I64, U64, F16, C64, C128 = DTYPES
MAX_BYTES = 2**56
MAX_ENTRIES = 64  # of a shape, as in NumPy
MAX_ARRAYS = 10_000  # of one plan


def as_integers(name: str, value: Any) -> Shape:
    """One for each axis; a lone integer stands for one axis."""
    entries = list(islice(value, MAX_ENTRIES + 1)) if np.iterable(value) else [value]
    if len(entries) > MAX_ENTRIES:
        raise ValueError(f"{name} must have one entry for each axis; got over {MAX_ENTRIES}")
    return tuple(as_integer(f"each entry of {name}", entry) for entry in entries)


def check_array_count(count: int) -> None:
    if count > MAX_ARRAYS:
        raise ValueError(f"the operation involves {count} arrays; the most is {MAX_ARRAYS}")


@dataclass(frozen=True, init=False)
class TensorInfo:
    """The shape and dtype of an array. `validate` takes it in place of one, and returns it."""

    shape: Shape
    dtype: DType

    def __init__(self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike) -> None:
        lengths = as_integers("shape", shape)
        if any(length < 0 for length in lengths):
            raise ValueError(f"shape must have no negative length; got {lengths}")
        object.__setattr__(self, "shape", lengths)
        object.__setattr__(self, "dtype", np.dtype(dtype).newbyteorder("="))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)


class Tensor(Symbol):
    """An array in a plan that is being made: the caller's, the plan's own, or a pass's result."""

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        name: str = "the result",
        *,
        source: object = None,
        producer: "Launch | None" = None,
    ) -> None:
        if len(shape) > MAX_DIMS:
            raise ValueError(f"{name} has {len(shape)} axes; the most is {MAX_DIMS}")
        if math.prod(filter(None, shape)) * dtype.itemsize > MAX_BYTES:
            raise ValueError(f"{name} has shape {shape}, which is over the limit of 2**56 bytes")
        self.shape = shape
        self.dtype = dtype
        self.name = name
        self.source = source
        self.producer = producer
        self.constant = isinstance(source, Constant)
        self.captured = self.on_device = False
        self.copy_of: object = None
        self.guard: Callable[[], None] | None = None  # of a captured array: checks each run
        self.total: Tensor | None = None  # of a list: the 0-d count of its valid rows
        self.unlimited: str | None = None  # of a list that a call must cut short: the option

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"an array of shape {self.shape} and dtype {self.dtype}"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: object) -> "Tensor":
        """Only adds axes at the end, as `mask[..., None]` does."""
        from pycompute._graph.nodes import copy

        parts = index if isinstance(index, tuple) else (index,)
        added = sum(part is None for part in parts)
        kept = parts[: len(parts) - added]
        whole = [part for part in kept if isinstance(part, slice) and part == slice(None)]
        if not (len(kept) == 1 and kept[0] is ...) and not len(whole) == len(kept) == self.ndim:
            raise TypeError(
                "a traced array takes no index but [..., None]; slice before the pipeline, or use"
                " channel_extract"
            )
        return copy(self, added)

    def _no_values(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            f"{self!r} is traced, so it has no values for Python or NumPy to test or compute with;"
            " inside a pipeline, use pycompute's operations, and branch on shapes and options only"
        )

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(np.ndarray, name) and not name.startswith("_"):
            self._no_values()
        raise AttributeError(name)


_CONVERSIONS = "array bool int float index complex iter contains setitem"
_TESTS_AND_SIGNS = "eq ne lt le gt ge neg pos abs invert"
_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
for _name in f"{_CONVERSIONS} {_TESTS_AND_SIGNS} {_ARITHMETIC}".split():
    setattr(Tensor, f"__{_name}__", Tensor._no_values)
for _name in _ARITHMETIC.split():
    setattr(Tensor, f"__r{_name}__", Tensor._no_values)


Input: TypeAlias = ArrayLike | Tensor | TensorInfo
Output: TypeAlias = Any


def broadcast_shapes(shapes: Collection[Shape]) -> Shape | None:
    """NumPy's rule; None if they do not broadcast."""
    ndim = max(map(len, shapes))
    padded = [(1,) * (ndim - len(shape)) + shape for shape in shapes]
    lengths = [set(axis) - {1} or {1} for axis in zip(*padded, strict=True)]
    return None if any(len(axis) > 1 for axis in lengths) else tuple(axis.pop() for axis in lengths)


def refuse_unlimited(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        if tensor.unlimited:
            raise ValueError(
                f"{tensor.unlimited} must be a number here; got None, which only a call on host"
                " arrays takes, without out and with the whole list as its result"
            )


def list_dtypes(dtypes: Collection[DType]) -> str:
    *others, last = map(str, dtypes)
    return f"{', '.join(others)} or {last}" if others else last


def stand_in(name: str, operand: Operand) -> Tensor:
    tensor = Tensor(operand.shape, operand.dtype, name, source=operand.source)
    tensor.on_device = operand.device_array is not None
    return tensor


def capture(name: str, array: object, *, copy_of: object = None) -> Tensor:
    """An array that the plan itself holds, and reads at each run."""
    (operand,) = find_arrays(array)
    tensor = stand_in(name, operand)
    tensor.captured = True
    tensor.copy_of = copy_of
    if isinstance(array, np.ndarray) and type(array) is not np.ndarray:
        tensor.guard = partial(refuse_masked, array)
    return tensor


def literal(name: str, value: Any, dtype: DType) -> Tensor:
    """A planner's own values. One that is too large for a float type becomes an infinity."""
    with np.errstate(over="ignore"):
        return capture(name, constant(np.array(value, dtype)))


def as_tensor(
    name: str,
    value: object,
    dtypes: Collection[DType] = DTYPES,
    *,
    prefer: DType | None = None,
) -> Tensor:
    """Check an input's kind and dtype.

    A list takes the preferred dtype where its values fit; failing that, NumPy's choice if it is
    accepted, and then the first of int32, float64 and float32 that is accepted and holds them.
    """
    if isinstance(value, Tensor):
        found = value.dtype
        tensor: Tensor | None = value
    elif isinstance(value, TensorInfo):
        raise TypeError(f"{name} must be an array; only validate() takes a TensorInfo")
    elif not isinstance(value, list | tuple) and find_arrays(value):
        tensor = capture(name, value)
        found = tensor.dtype
    else:
        array = to_array(name, value)
        if not hasattr(value, "dtype"):
            fallbacks = [] if array.dtype in dtypes else [I32, F64, F32]
            choices = [each for each in [prefer, *fallbacks] if each is not None and each in dtypes]
            array = next((array.astype(each) for each in choices if _fits(array, each)), array)
        found = array.dtype
        if array.ndim > MAX_DIMS:
            raise ValueError(f"{name} has {array.ndim} axes; the most is {MAX_DIMS}")
        copied = None if array.ndim == 0 else value
        tensor = capture(name, constant(array), copy_of=copied) if found in dtypes else None
    if tensor is None or found not in dtypes:
        kind = type(value).__name__ if found.kind in "OU" else f"dtype {found}"
        accepted = "numbers" if dtypes is DTYPES else list_dtypes(dtypes)
        if isinstance(value, list | tuple) and found.kind in "iuf":
            kind = f"a {type(value).__name__} of {found} values that do not all fit"
        raise TypeError(f"{name} must be an array of {accepted}; got {kind}")
    return tensor


def to_array(name: str, value: object) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(_with_real_arrays(value, MAX_DIMS))
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from None
    except TypeError as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from None


def _with_real_arrays(value: object, depth: int) -> object:
    """Undo tracing inside a list of rows, which NumPy is about to copy."""
    if (
        isinstance(value, list | tuple)
        and depth
        and value
        and not isinstance(value[0], int | float)
    ):
        return [_with_real_arrays(item, depth - 1) for item in value]
    if isinstance(value, Tensor) and value.on_device:
        raise TypeError(f"{value.name} is on a device, so it cannot be a row of a list")
    if isinstance(value, Tensor):
        return value if value.source is None else value.source
    return value if isinstance(value, list | tuple | int | float) else as_host_array(value)


def is_normal(number: float, dtype: DType) -> bool:
    """Whether a float type holds the number to its full precision."""
    limits = np.finfo(dtype)
    return float(limits.tiny) <= abs(number) <= float(limits.max)


def keeps_values(array: np.ndarray[Any, Any], dtype: DType) -> bool:
    """Whether converting a real array would change none of its values."""
    if array.dtype.kind not in "biuf":
        return False
    with np.errstate(all="ignore"):
        narrowed = array.astype(dtype)
        # The first comparison may itself round, and the second may wrap back.
        compared = narrowed, narrowed.real.astype(array.dtype)
    return all(np.array_equal(each, array, equal_nan=True) for each in compared)


def _fits(array: np.ndarray[Any, Any], dtype: DType) -> bool:
    """Integers must keep their values. Floats may be rounded, but not out of the type's range."""
    if not dtype.kind == array.dtype.kind == "f":
        return keeps_values(array, dtype)
    largest = float(abs(array[np.isfinite(array)]).max(initial=0))
    limits = np.finfo(dtype)
    return not largest or float(limits.smallest_subnormal) <= largest <= float(limits.max)
