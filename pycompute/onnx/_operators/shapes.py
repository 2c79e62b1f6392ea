"""Shapes, constants, and views."""

import math
from typing import Any, Literal

import numpy as np

from pycompute._graph.tensors import F16, F32, I64, DType
from pycompute._symbols.moves import along
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array, as_symbol
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, Floats, Ints, translates
from pycompute.onnx._types import NUMBERS, dtype_of, widened, working

LONGEST_RANGE = 1 << 27


def integers(x: Array) -> Ints:
    """Of an input that is needed by value."""
    if x.dtype.kind not in "iu" or x.ndim > 1:
        raise TypeError(f"expected a list of integers; got {x.dtype} of shape {x.shape}")
    return tuple(x.ravel().tolist())


@translates("Constant", on_host=True)
def constant(
    *,
    value: np.ndarray[Any, Any] | None = None,
    value_float: float | None = None,
    value_floats: Floats | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
) -> Array:
    numbers = (value_float, F32), (value_floats, F32), (value_int, I64), (value_ints, I64)
    given = [np.array(each, dtype) for each, dtype in numbers if each is not None]
    if len(given) + (value is not None) != 1:
        raise ValueError("it must have one value")
    return given[0] if given else value


def _filling(_: DTypes, attributes: Attributes) -> Any:
    return F32 if attributes["value"] is None else attributes["value"].dtype


@translates("ConstantOfShape", result=_filling, by_value=(0,), on_host=True)
def constant_of_shape(shape: Array, *, value: np.ndarray[Any, Any] | None = None) -> Array:
    element = np.float32(0) if value is None else widened(value).reshape(())
    return np.broadcast_to(element, integers(shape))


@translates("Range", types=NUMBERS, by_value=(0, 1, 2), on_host=True)
def arange(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Array:
    first, last, step = start.item(), limit.item(), delta.item()
    count = (
        math.ceil((last - first) / step) if start.dtype.kind == "f" else -((first - last) // step)
    )
    if count > LONGEST_RANGE:
        raise ValueError(f"a range has at most {LONGEST_RANGE} elements; got {count}")
    return (first + np.arange(max(count, 0)) * step).astype(start.dtype)


def _eye_dtype(dtypes: DTypes, attributes: Attributes) -> Any:
    return None if attributes["dtype"] is None else dtype_of(attributes["dtype"])


def _diagonals(x: Array) -> tuple[Array, Array]:
    """Each element's row and column."""
    return as_symbol(np.arange(x.shape[-2]))[:, None], np.arange(x.shape[-1])


@translates("EyeLike", result=_eye_dtype)
def eye_like(x: Array, *, dtype: int | None = None, k: int = 0) -> Array:
    rows, columns = _diagonals(x)
    return (rows == columns - k).astype(x.dtype if dtype is None else working(dtype_of(dtype)))


@translates("Trilu")
def triangle(x: Array, k: Array = 0, *, upper: Flag = 1) -> Array:
    rows, columns = _diagonals(x)
    return np.where(rows <= columns - k if upper else rows >= columns - k, x, x.dtype.type(0))


@translates("Shape", result=I64, on_host=True, is_view=True, reads_only_shapes=True)
def shape(x: Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], I64)


@translates("Size", result=I64, on_host=True, is_view=True, reads_only_shapes=True)
def size(x: Array) -> Array:
    return np.array(x.size, I64)


@translates("Output", on_host=True, is_output=True)
def output(x: Array, *, dtype: DType | None) -> Array:
    """Our own, for each tensor that a model returns."""
    return x.astype(dtype) if dtype is F16 and x.dtype == F32 else x


@translates("Reshape", by_value=(1,), on_host=True, is_view=True)
def reshape(x: Array, shape: Array, *, allowzero: Flag = 0) -> Array:
    lengths = integers(shape)
    if min(lengths, default=0) < -1:
        raise ValueError(f"a length must be at least -1; got {lengths}")
    return x.reshape([n if n or allowzero else x.shape[axis] for axis, n in enumerate(lengths)])


@translates("Flatten", on_host=True, is_view=True)
def flatten(x: Array, *, axis: int = 1) -> Array:
    as_axes(axis, x.ndim + (axis >= 0))
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@translates("Squeeze", by_value=(1,), on_host=True, is_view=True)
def squeeze(x: Array, given_axes: Array = None, *, axes: Ints = ()) -> Array:
    """The axes were an attribute before opset 13."""
    return x.squeeze((axes if given_axes is None else integers(given_axes)) or None)


@translates("Unsqueeze", by_value=(1,), on_host=True, is_view=True)
def unsqueeze(x: Array, given_axes: Array = None, *, axes: Ints = ()) -> Array:
    listed = axes if given_axes is None else integers(given_axes)
    return x[None] if listed == (0,) else np.expand_dims(x, listed)


@translates("Transpose", on_host=True, is_view=True)
def transpose(x: Array, *, perm: Ints | None = None) -> Array:
    return x.transpose(perm)


@translates("Expand", by_value=(1,), on_host=True)
def expand(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, integers(shape)))


@translates("Slice", by_value=(1, 2, 3, 4), on_host=True, is_view=True)
def sliced(
    x: Array,
    firsts: Array = None,
    lasts: Array = None,
    given_axes: Array = None,
    steps: Array = None,
    *,
    starts: Ints = (),
    ends: Ints = (),
    axes: Ints | None = None,
) -> Array:
    """All but the steps were attributes before opset 10."""
    if firsts is not None:
        starts, ends = integers(firsts), integers(lasts)
        axes = None if given_axes is None else integers(given_axes)
    index = [slice(None)] * x.ndim
    strides = (1,) * len(starts) if steps is None else integers(steps)
    listed = as_axes(tuple(range(len(starts))) if axes is None else axes, x.ndim)
    for axis, start, end, step in zip(listed, starts, ends, strides, strict=True):
        index[axis] = slice(max(start, -x.shape[axis]), end, step)  # Python would start before it
    return x[tuple(index)]


@translates("Split", by_value=(1,), on_host=True, is_view=True)
def split(
    x: Array,
    given_lengths: Array = None,
    *,
    axis: int = 0,
    split: Ints = (),
    num_outputs: int | None = None,
    outputs: int,
) -> tuple[Array, ...]:
    (axis,) = as_axes(axis, x.ndim)
    total, count = x.shape[axis], outputs if num_outputs is None else num_outputs
    lengths = split if given_lengths is None else integers(given_lengths)
    if not lengths:
        most = -(-total // count)
        lengths = (most,) * (outputs - 1) + (total - most * (count - 1),)
    if min(lengths) < 0 or sum(lengths) != total:
        raise ValueError(f"the lengths {lengths} do not split an axis of {total}")
    ends = np.cumsum(lengths).tolist()
    return tuple(
        [x[along(axis, slice(end - n, end))] for n, end in zip(lengths, ends, strict=True)]
    )


def _moved_blocks(x: Array, split: Ints, order: Ints, shape: Ints) -> Array:
    """Channels last, as the convolutions around it are. `order` and `shape` have them last."""
    return x.reshape(split).transpose(order).reshape(shape).transpose(0, 3, 1, 2)


@translates("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Array:
    (batch, depth, height, width), side = x.shape, blocksize
    channels = depth // side**2
    shape = batch, height * side, width * side, channels
    if mode == "DCR":
        return _moved_blocks(
            x, (batch, side, side, channels, height, width), (0, 4, 1, 5, 2, 3), shape
        )
    return _moved_blocks(x, (batch, channels, side, side, height, width), (0, 4, 2, 5, 3, 1), shape)


@translates("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Array:
    (batch, channels, height, width), side = x.shape, blocksize
    split = batch, channels, height // side, side, width // side, side
    order = (0, 2, 4, 3, 5, 1) if mode == "DCR" else (0, 2, 4, 1, 3, 5)
    return _moved_blocks(x, split, order, (batch, split[2], split[4], channels * side**2))
