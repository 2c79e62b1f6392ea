"""Copies that rearrange arrays of any dtype."""

import math
from collections.abc import Sequence

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, SAME, WHOLE, Read, Write, copy, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor, as_integers, as_tensor
from pycompute._pycompute import as_integer

MAX_INPUTS = 16  # of one node


def _cost(*tensors: Tensor) -> float:
    return 2 * sum([tensor.nbytes for tensor in tensors]) * NANOSECONDS_PER_BYTE


@operation
def reshape(x: Input, shape: int | Sequence[int], *, out: Output = None) -> Tensor:
    """A copy of the elements, in C order, in another shape. One length may be -1."""
    source, lengths = as_tensor("x", x), as_integers("shape", shape)
    if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
        lengths = tuple([source.size // known if length == -1 else length for length in lengths])
    if min(lengths, default=0) < 0 or math.prod(lengths) != source.size:
        raise ValueError(
            f"shape must hold the elements of x of shape {source.shape}; got {shape!r}"
        )
    return reshaped(source, lengths)


def reshaped(source: Tensor, lengths: tuple[int, ...]) -> Tensor:
    write, cuts = Write(lengths, source.dtype), (1,) if lengths else ()
    return node("reshape", [Read(source)], [write], cost=_cost(source), cuts=cuts)[0]


@operation
def permute(x: Input, axes: Sequence[int], *, out: Output = None) -> Tensor:
    """A copy with the axes in another order, as `np.transpose`: (0, 2, 3, 1) is NCHW to NHWC."""
    source = as_tensor("x", x)
    order = tuple([axis + source.ndim * (axis < 0) for axis in as_integers("axes", axes)])
    if sorted(order) != list(range(source.ndim)):
        raise ValueError(
            f"axes must name each axis of x of shape {source.shape} once; got {axes!r}"
        )
    return permuted(source, order)


def permuted(source: Tensor, order: tuple[int, ...]) -> Tensor:
    if source.ndim < 2:
        return copy(source)
    write = Write(tuple([source.shape[axis] for axis in order]), source.dtype)
    cost, cuts = 2 * _cost(source), (1,) * source.ndim
    return node("permute", [Read(source)], [write], cost=cost, cuts=cuts, axes=order)[0]


def _joined(parts: Sequence[Tensor], axis: int) -> Tensor:
    while len(parts) > MAX_INPUTS:
        parts = [_joined(parts[i : i + MAX_INPUTS], axis) for i in range(0, len(parts), MAX_INPUTS)]
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    reads = [Read(part, SAME if axis else WHOLE) for part in parts]
    write, cuts = Write(tuple(shape), parts[0].dtype), (1,) * len(shape)
    return node("concatenate", reads, [write], cost=_cost(*parts), cuts=cuts, axis=axis)[0]


@operation
def concatenate(arrays: Sequence[Input], *, axis: int = -1, out: Output = None) -> Tensor:
    """Any number of arrays of one dtype, joined along an axis."""
    if not isinstance(arrays, (list, tuple)):
        raise TypeError(f"arrays must be a list or tuple of arrays; got {arrays!r}")
    if not arrays:
        raise ValueError("arrays must hold at least one array; got none")
    first = as_tensor("arrays[0]", arrays[0])
    parts = [first] + [
        as_tensor(f"arrays[{index}]", array, (first.dtype,), prefer=first.dtype)
        for index, array in enumerate(arrays[1:], 1)
    ]
    along = as_integer("axis", axis)
    if not -first.ndim <= along < first.ndim:
        raise ValueError(f"axis must be an axis of arrays[0] of shape {first.shape}; got {axis}")
    along %= first.ndim
    others = [(part.ndim, part.shape[:along], part.shape[along + 1 :]) for part in parts]
    for index, part in enumerate(parts):
        if others[index] != others[0]:
            raise ValueError(
                f"arrays[{index}] must have the shape {first.shape} of arrays[0], except along axis"
                f" {axis}; got {part.shape}"
            )
    return _joined(parts, along)
