import threading
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from types import EllipsisType, ModuleType
from typing import Any, NamedTuple, SupportsIndex, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_DType: TypeAlias = np.dtype[Any]
_Shape: TypeAlias = tuple[int, ...]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Value = TypeVar("_Value")
_Choice = TypeVar("_Choice", bound=StrEnum)

# The process.

DTYPES: tuple[_DType, ...]
MAX_DIMS: int
MAX_NESTING: int
MAX_THREADS: int

def available_isas() -> tuple[str, ...]: ...
def isa() -> str: ...
def set_isa(name: str) -> None: ...
def get_num_threads() -> int: ...
def set_num_threads(n: SupportsIndex) -> None: ...
def as_integer(name: str, value: object) -> int: ...
def in_default_float_mode(function: Callable[..., Any], *args: object) -> Any: ...

# Arrays.

def refuse_masked(array: object) -> None: ...
def as_host_array(value: object) -> NDArray[Any]: ...
def constant(array: ArrayLike) -> Constant: ...
def is_device_array(value: object) -> bool: ...
def device_side() -> ModuleType: ...
def leading_array(operands: list[Operand]) -> Any: ...
def find_arrays(value: object) -> list[Operand]: ...
def find_numbers(value: object) -> list[float]: ...

@final
class Window:
    def __init__(
        self, *bounds: Sequence[SupportsIndex], steps: Sequence[SupportsIndex] | None = None
    ) -> None: ...
    @property
    def shape(self) -> _Shape: ...
    @property
    def slices(self) -> tuple[slice, ...]: ...
    @property
    def steps(self) -> _Shape: ...
    def __getitem__(
        self, index: slice | EllipsisType | tuple[slice | EllipsisType, ...]
    ) -> Window: ...
    def split(self, n: SupportsIndex) -> list[Window]: ...

@final
class Constant:
    @property
    def shape(self) -> _Shape: ...
    @property
    def ndim(self) -> int: ...
    @property
    def dtype(self) -> _DType: ...
    @property
    def T(self) -> Constant: ...
    def transpose(self, *axes: Any) -> Constant: ...
    def reshape(self, *shape: Any) -> Constant: ...
    def __getitem__(self, index: Any) -> Any: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...

@final
class Operand:
    source: Any
    shape: _Shape
    dtype: _DType
    strides: _Shape
    address: int
    constant: bool
    device_array: Any
    offset: int
    write_only: bool

class OverlapError(ValueError): ...
class Composite: ...
class Description: ...

# Numbers that vary. Annotations call them `float` or `int`, for which they pass.

@final
class Number:
    register: int
    value: float

@final
class Formula:
    inputs: int
    def __init__(self, inputs: int = 0) -> None: ...
    def number(self, register: int, value: float) -> Any: ...
    def results(self, inputs: Iterable[float]) -> list[float] | None: ...

def pinned(value: _Value) -> _Value: ...
def to_float(number: Any) -> float: ...
def to_int(number: Any) -> int: ...
def to_float32(number: Any) -> float: ...
def exp(number: float) -> float: ...
def computed(function: Callable[[float], Any], number: float) -> Any: ...

# Checks of options.

def as_number(value: object) -> int | float | None: ...
def is_real(value: object) -> bool: ...
def as_threshold(name: str, value: object) -> float: ...
def as_finite(name: str, value: object, *, positive: bool = False) -> float: ...
def as_integers(name: str, value: object) -> _Shape: ...
def as_varying_integer(name: str, value: object) -> int: ...
def as_within(name: str, value: object, least: int, most: int, *, varies: bool = False) -> int: ...
def as_pair(name: str, value: object) -> tuple[int, int]: ...
def as_flag(name: str, value: object) -> bool: ...
def as_choice(name: str, value: object, choices: type[_Choice]) -> _Choice: ...

# Graphs.

NANOSECONDS_PER_BYTE: float
WHOLE: Span
SAME: Span

@final
class Span:
    size: int
    step: int
    offset: int
    per: int
    def __init__(self, size: int, step: int = 1, offset: int = 0, per: int = 1) -> None: ...

@final
class View:
    shape: _Shape
    reshapes: bool
    axes: tuple[int | None, ...]
    steps: _Shape
    starts: _Shape
    def place(self, strides: _Shape, itemsize: int) -> tuple[int, _Shape]: ...

@final
class Tensor:
    shape: _Shape
    dtype: _DType
    name: str
    ndim: int
    size: int
    nbytes: int
    constant: bool
    on_device: bool
    captured: bool
    source: Any
    numbers: tuple[Any, ...] | None
    base: Tensor | None
    view: View | None
    copy_of: object
    guard: Callable[[], None] | None
    total: Tensor | None
    unlimited: str | None
    layout: int
    producer: Node | None
    readers: list[tuple[Node, Read]]
    is_output: bool
    slot: int
    offset: int
    def __init__(self, shape: _Shape, dtype: _DType, name: str = ...) -> None: ...
    def __len__(self) -> int: ...

@final
class Read:
    tensor: Tensor
    rows: Span
    columns: Span
    layout: int
    in_place: bool
    axes: tuple[int | None, ...] | None
    granules: _Shape
    def __init__(
        self,
        tensor: Tensor,
        rows: Span = ...,
        columns: Span = ...,
        layout: int = ...,
        in_place: bool = False,
    ) -> None: ...
    def of(self, tensor: Tensor) -> Read: ...

@final
class Write:
    shape: _Shape
    dtype: _DType
    layout: int
    def __init__(self, shape: _Shape, dtype: _DType, layout: int = ...) -> None: ...

@final
class Node:
    primitive: str
    dtype: _DType | None
    reads: list[Read]
    outputs: tuple[Tensor, ...]
    attributes: dict[str, Any]
    cost: float
    cuts: _Shape | None
    forks: bool
    kernel: str | None
    in_strips: bool
    lines: frozenset[tuple[str, int, str]] | None
    steps: _Shape

def node(
    primitive: str | tuple[str, _DType],
    reads: Sequence[Read],
    writes: Sequence[Write],
    /,
    *,
    cost: float,
    cuts: _Shape | None,
    forks: object = False,
    **attributes: Any,
) -> tuple[Tensor, ...]: ...
def broadcast_shapes(shapes: Iterable[_Shape]) -> _Shape | None: ...
def broadcast_read(
    tensor: Tensor,
    shape: _Shape,
    layout: int,
    in_place: bool,
    own_axes: int = 0,
    follows: tuple[int | None, ...] = (),
) -> Read: ...
def copy(tensor: Tensor, layout: int = ...) -> Tensor: ...
def capture(name: str, array: object, *, copy_of: object = None) -> Tensor: ...
def literal(name: str, values: Any, dtype: _DType, shape: _Shape | None = None) -> Tensor: ...
def array_of(numbers: Any, dtype: _DType) -> NDArray[Any]: ...
def plain_values(value: object) -> Any: ...
def rewrite(*primitives: str) -> Callable[[_Function], _Function]: ...
def rewrite_graph(primitive: str) -> Callable[[_Function], _Function]: ...
def lowers(*primitives: str) -> Callable[[_Function], _Function]: ...
def kernel_name(name: str, dtype: _DType | None) -> str: ...
def widen(before: int, after: int, span: Span) -> tuple[int, int]: ...
def like(kind: type, items: list[Any]) -> Any: ...
def leaves(value: object) -> list[Any]: ...
def map_leaves(function: Callable[[Any], Any], value: object) -> Any: ...

# Programs.

class BorderSize(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

@final
class Origin:
    operation: Any
    args: tuple[Any, ...]
    options: dict[str, Any]
    formula: Formula | None

@final
class Program:
    formula: Formula
    slots: list[Tensor]
    outputs: list[Tensor]
    passes: list[Node]
    empty_passes: list[Node]
    stages: list[list[Node]]
    first_output: int
    operand_count: int
    parallelisable: bool
    shared_axes: int
    temporary_bytes: int
    scratch_bytes: int
    on_device: Any
    def name_of(self, slot: int) -> str: ...
    def pass_windows(self, window: Window | None) -> list[list[tuple[int, int]]]: ...

# Calls.

built_in_operations: dict[str, Any]
numpy_operations: dict[str, Any]
numpy_functions: dict[str, Callable[..., Any]]

def can_fuse(operands: tuple[Any, ...], *, only_if_pending: bool = ...) -> bool: ...
def fused_step(name: str, operands: tuple[Any, ...], args: tuple[Any, ...]) -> Any: ...
def fused_reduction(name: str, array: Any, axis: Any, options: dict[str, Any]) -> Any: ...
def run_unrecorded(function: Callable[..., Any], *args: object) -> Any: ...

class Calling: ...

class OperationBase:
    _function: Callable[..., Any]
    def __init__(
        self, function: Callable[..., Any], unbound: OperationBase | None = None
    ) -> None: ...
    def _validate(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any: ...

class PipelineBase(OperationBase):
    def _explain(self, args: tuple[Any, ...], options: dict[str, Any]) -> list[Any]: ...
    def _record(
        self, observer: object, args: tuple[Any, ...], options: dict[str, Any]
    ) -> tuple[Any, dict[Tensor, Any], list[Any]]: ...

class Kernel:
    def __init__(self, operation: OperationBase) -> None: ...
    def configure(self, *inputs: Any, **options: Any) -> None: ...
    def bind(self, *inputs: Any, **named: Any) -> None: ...
    def run(self, window: Window | None = None, queue: Any = None) -> Any: ...
    def _accept(self, on_device: Any) -> None: ...
    def _take_over(self, other: Kernel) -> None: ...
    @property
    def _on_device(self) -> Any: ...
    @property
    def _program(self) -> Program: ...
    @property
    def out(self) -> Any: ...
    def window(self) -> Window: ...
    def is_parallelisable(self) -> bool: ...
    def border_size(self) -> BorderSize: ...

# OpenCL.

OUT_OF_ORDER: int
LEAST_SWEEP: int
device_lock: threading.RLock
buffer_histories: dict[int, object]

def is_pending(event: Any) -> bool: ...

@final
class Turn:
    def __init__(self, queue: Any, reads: Sequence[Any], writes: Sequence[Any]) -> None: ...
    def begin(self) -> list[Any] | None: ...
    def take(self, enqueue: Callable[[Any], _Value]) -> _Value: ...

@final
class NumberArgument:
    def __init__(
        self, set_bytes: Any, index: int, data: bytes, numbers: tuple[Any, ...], dtype: _DType
    ) -> None: ...

class RecipeBase:
    formula: Formula
    scratch_bytes: int
    def seal(self, launches: Sequence[Any]) -> None: ...

@final
class DeviceBinding:
    program: Program
    operands: list[Operand]
    context: Any
    queue: Any
    device: Any
    settings: Any
    origin: Origin
    def on_other_arrays(self, operands: list[Operand]) -> DeviceBinding: ...
    def wrap(self, kernel: Kernel) -> Kernel: ...
    def change(self, settings: Any) -> None: ...
    def recipe(self, window: Window | None = None) -> Any: ...
    def checked_queue(self, queue: Any) -> Any: ...
    def run(self, window: Window | None, queue: Any) -> Any: ...
