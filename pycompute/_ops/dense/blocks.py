"""Cutting the blocks and the batch range out of a `MatrixBinaryKernel`'s arrays."""

import contextlib
import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pycompute._graph.operation import Operation
from pycompute._graph.tensors import DType, Shape, TensorInfo
from pycompute._ops.dense.each_matrix import EachMatrix
from pycompute._pycompute import (
    Constant,
    Kernel,
    OverlapError,
    device_side,
    find_arrays,
    is_device_array,
    refuse_masked,
)

PRIMARY, SECONDARY, RESULT = range(3)
ORIGINS = ("primary_source_matrix_origin", "secondary_source_matrix_origin", "result_matrix_origin")

# The axes of the secondary source's block and the result's. None is 2, or 1 for a 1-D `b`.
BLOCK_AXES = {
    "gemm": 2,
    "gemv": 1,
    "solve_triangular": None,
    "solve_lu": None,
    "solve_cholesky": None,
    "fully_connected": 2,
    "fully_connected_gradient": 2,
    "activation_gradient": 2,
    "softmax_gradient": 2,
    "batch_norm_gradient": 2,
}
ADDENDS = ("c", "y")  # unless they are a source, they follow the result's origin
OPTIONS = ("function",)  # among the positional parameters
OUTPUTS = ("out", "out[1]", "out[2]")
# Further operands are a vector for each matrix, except for these.
MATRICES = {"fully_connected_gradient": ("weights", "out[1]")}

# These take one vector for all rows, so a batch of vectors needs a kernel for each matrix.
PER_CHANNEL = ("activation_gradient", "batch_norm_gradient")
MAX_SEPARATE_KERNELS = 2**20


class Placement(NamedTuple):
    origins: tuple[Shape | None, ...] = (None, None, None)
    start: int = 0
    size: int | None = None


def block_axes(operation: Operation[...], secondary_ndim: int) -> tuple[int, int, int]:
    name = operation.__name__
    if name not in BLOCK_AXES or operation.__module__ != "pycompute":
        raise TypeError(f"op must be one of {', '.join(BLOCK_AXES)}; got {operation!r}")
    axes = BLOCK_AXES[name] or min(max(secondary_ndim, 1), 2)
    return 2, axes, axes


def _view(name: str, value: object) -> Any:
    if name in OUTPUTS and isinstance(value, Constant):
        raise TypeError("out must be an array that can be written; got a constant")
    if isinstance(value, np.ndarray | Constant) or is_device_array(value):
        return value
    try:
        return np.asarray(memoryview(value))  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(
            f"{name} must be an array, since a Kernel never copies; got {type(value).__name__}"
        ) from None


def _zeros(shape: Shape, dtype: DType, beside: Sequence[Any]) -> Any:
    on_device = [each for each in find_arrays(beside) if each.device_array is not None]
    if not on_device:
        return np.zeros(shape, dtype)
    return device_side().zeros(shape, dtype, on_device)


def _sliced(array: Any, index: tuple[int | slice, ...]) -> Any:
    on_device = None if isinstance(array, np.ndarray) else find_arrays(array)[0].device_array
    if on_device is None:
        as_view: Any = (*index, ...)  # even without axes
        return np.asarray(array)[as_view]
    return device_side().sliced(on_device, index)


class Blocks:
    """The whole arrays of a call, and the sizes of their blocks."""

    def __init__(
        self,
        operation: Operation[...],
        shapes: Sequence[Shape | None],
        inputs: Sequence[Any],
        options: dict[str, Any],
        out: Any,
    ) -> None:
        given = operation._signature.bind(*inputs, **options).arguments
        self._operation, self._names = operation, operation._positional_names(0)
        self._arrays = {
            name: _view(name, given[name])
            for name in self._names
            if given.get(name) is not None and name not in OPTIONS
        }
        self._addends = [name for name in self._names[2:] if name in ADDENDS]
        self._options = {name: value for name, value in given.items() if name not in self._arrays}
        sources = [self._arrays[name] for name in self._names[:2]]
        self.axes = block_axes(operation, sources[SECONDARY].ndim)
        self._shapes = [
            shape or source.shape[-axes:]
            for shape, source, axes in zip(shapes, sources, self.axes, strict=False)
        ]

        # The result's block follows from the sources' alone.
        blocks = {
            name: self._cut(name, Placement()) for name in self._arrays if name not in self._addends
        }
        results = self._validate(blocks)
        result, *others = results if isinstance(results, tuple) else (results,)
        self._outputs = OUTPUTS[: 1 + len(others)]
        self._shapes.append(result.shape[-self.axes[RESULT] :])
        if out is None:
            # It holds the block wherever it may lie in the addend.
            addends = [self._arrays[name].shape for name in self._addends if name in self._arrays]
            padded = [
                (1,) * (max(map(len, [result.shape, *addends])) - len(each)) + each
                for each in [result.shape, *addends]
            ]
            shape = tuple(max(each) if each[0] else 0 for each in zip(*padded, strict=True))
            made = tuple(
                _zeros(each, result.dtype, list(self._arrays.values()))
                for each in (shape, *(other.shape for other in others))
            )
            out = type(results)(*made) if others else made[0]
        self.out = out
        self._arrays |= {name: _view(name, each) for name, each in self._named(out).items()}

    def _goes_one_by_one(self, blocks: dict[str, Any]) -> bool:
        further = [each for name, each in blocks.items() if self._role(name) is None]
        return self._operation.__name__ in PER_CHANNEL and any(each.ndim > 1 for each in further)

    def _validate(self, blocks: dict[str, Any]) -> Any:
        options = self._options
        if self._addends:  # they are not among the blocks, and `beta` needs them
            options = {name: value for name, value in options.items() if name != "beta"}
        if not self._goes_one_by_one(blocks):
            return self._operation.validate(**blocks, **options)
        single = {
            name: TensorInfo(each.shape[-self._axes_of(name) :], each.dtype)
            for name, each in blocks.items()
        }
        results = self._operation.validate(**single, **options)
        count = min(self._batch_lengths(), default=1)
        return type(results)(*(TensorInfo((count, *each.shape), each.dtype) for each in results))

    def _named(self, out: Any) -> dict[str, Any]:
        if len(self._outputs) == 1:
            return {"out": out}
        if not isinstance(out, tuple | list) or len(out) != len(self._outputs):
            raise TypeError(
                f"out must be a tuple of {len(self._outputs)} arrays, one for each result"
            )
        return dict(zip(self._outputs, out, strict=True))

    def swapped(self, inputs: Sequence[Any], named: dict[str, Any]) -> "Blocks":
        given = self._operation._signature.bind_partial(*inputs, **named).arguments
        other = copy.copy(self)
        other._arrays = dict(self._arrays)
        if (out := given.pop("out", None)) is not None:
            other.out = out
            given.update(self._named(out))
        for name, value in given.items():
            if name not in self._arrays:
                raise TypeError(
                    f"{name} is not among the arrays that the kernel was configured with"
                )
            old, new = self._arrays[name], _view(name, value)
            if new.dtype != old.dtype or (
                isinstance(old, Constant) and not isinstance(new, Constant)
            ):
                kind = "a constant" if isinstance(old, Constant) else "an array"
                found = f"{type(new).__name__} of {new.dtype}"
                raise TypeError(f"{name} must stay {kind} of {old.dtype}; got {found}")
            if new.shape != old.shape:
                raise ValueError(f"{name} must keep its shape {old.shape}; got {new.shape}")
            other._arrays[name] = new
        return other

    def refuse_masks(self) -> None:
        """The blocks are plain views, which show no mask."""
        for array in self._maskable:
            refuse_masked(array)

    def check(self) -> None:
        """Raise for whatever no origin or batch range could mend."""
        self._maskable = [each for each in self._arrays.values() if type(each) is not np.ndarray]
        self.refuse_masks()
        with contextlib.suppress(OverlapError):
            self.kernel_at(Placement(size=min(self._batch_lengths(), default=None)))

    def kernel_at(self, placement: Placement, *, own_result: bool = False) -> Kernel:
        blocks = {name: self._cut(name, placement) for name in self._arrays}
        if not self._goes_one_by_one(blocks):
            return self._configure(blocks, own_result)
        batched = [name for name, each in blocks.items() if each.ndim > self._axes_of(name)]
        count = blocks["out"].shape[0]
        if count > MAX_SEPARATE_KERNELS:
            raise ValueError(f"at most 2**20 matrices may have their own vectors; got {count}")
        for name in (*self._outputs, *batched):
            lengths = (count,) if name in self._outputs else (1, count)
            if name not in batched or blocks[name].shape[0] not in lengths:
                raise ValueError(
                    f"each matrix has its own vectors, so {name} must have a batch axis like"
                    f" out's; got shape {self._arrays[name].shape}"
                )
        matrices = [
            blocks | {name: _sliced(blocks[name], (i % blocks[name].shape[0],)) for name in batched}
            for i in range(count)
        ]
        kernels = [self._configure(each, own_result) for each in matrices]
        return EachMatrix(kernels, self._shapes[RESULT])

    def _configure(self, blocks: dict[str, Any], own_result: bool) -> Kernel:
        outs = tuple(blocks.pop(name) for name in self._outputs)
        if not own_result:
            blocks["out"] = outs if len(outs) > 1 else outs[0]
        kernel: Kernel = self._operation.configure(**blocks, **self._options)
        return kernel

    def _role(self, name: str) -> int | None:
        if name == "out" or name in self._addends:
            return RESULT
        return self._names.index(name) if name in self._names[:2] else None

    def _axes_of(self, name: str) -> int:
        """Without the batch axis."""
        if (role := self._role(name)) is not None:
            return self.axes[role]
        return 2 if name in MATRICES.get(self._operation.__name__, ()) else 1

    def _batch_length(self, name: str) -> int | None:
        """None if the array has no batch axis, or is broadcast along it."""
        array, axes = self._arrays[name], self._axes_of(name)
        if array.ndim > axes + 1 or (array.ndim < axes and name not in self._addends):
            raise ValueError(
                f"{name} must have {axes} axes, or one batch axis more; got shape {array.shape}"
            )
        return (
            array.shape[0]
            if array.ndim > axes and (array.shape[0] != 1 or name in OUTPUTS)
            else None
        )

    def _batch_lengths(self) -> list[int]:
        return [length for length in map(self._batch_length, self._arrays) if length is not None]

    def _batch_range(self, name: str, placement: Placement) -> slice:
        length = self._batch_length(name)
        if length is None and (name != "out" or self._batch_lengths()):
            return slice(None)
        length = 1 if length is None else length
        stop = length if placement.size is None else placement.start + placement.size
        if not placement.start <= stop <= length or (
            placement.start == length > 0 and placement.size is None
        ):
            raise ValueError(
                f"batch_start {placement.start} and batch_size {placement.size} do not fit the"
                f" {length} matrices of {name}"
            )
        return slice(placement.start, stop)

    def _cut(self, name: str, placement: Placement) -> Any:
        array, role = self._arrays[name], self._role(name)
        batch, block = self._batch_range(name, placement), [slice(None)] * self._axes_of(name)
        if role is not None:
            shape = self._shapes[role]
            origin = placement.origins[role] or (0,) * len(shape)
            if len(origin) != self.axes[role] or len(shape) != self.axes[role]:
                raise ValueError(
                    f"a block of {name} has {self.axes[role]} axes; got the shape {shape} and"
                    f" {ORIGINS[role]} {origin}"
                )
            block = []
            for length, start, size in zip(
                array.shape[::-1], origin[::-1], shape[::-1], strict=False
            ):
                stretched = name in self._addends and length == 1
                if start + size > length and not stretched:
                    raise ValueError(
                        f"a block of shape {shape} at {ORIGINS[role]} {origin} does not fit {name}"
                        f" of shape {array.shape}"
                    )
                block.insert(0, slice(None) if stretched else slice(start, start + size))
        part = _sliced(array, (*[batch] * (array.ndim > len(block)), *block))
        # A whole constant stays one, so that it is packed only once.
        return array if part.shape == array.shape else part
