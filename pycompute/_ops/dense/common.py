"""What the dense definitions share: operand checks, batch broadcasting and the node."""

import math
from collections.abc import Sequence

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    Attribute,
    Layout,
    Write,
    broadcast_read,
    node,
    typed,
)
from pycompute._graph.tensors import F32, F64, DType, Shape, Tensor, as_tensor, broadcast_shapes

REALS = (F32, F64)
NANOSECONDS_PER_FLOP_BYTE = 0.003  # one operation on one byte of a number, near the peak


class Batched:
    """An operand whose last `axes` are a matrix or a vector, and whose others are the batch.

    `follows` has the result's axis, from its end, for each of those last axes.
    """

    __slots__ = ("axes", "batch", "core", "follows", "in_place", "name", "tensor")

    def __init__(
        self,
        name: str,
        tensor: Tensor,
        axes: int,
        in_place: bool = False,
        follows: tuple[int | None, ...] = (),
    ) -> None:
        self.name, self.tensor, self.axes = name, tensor, axes
        self.in_place, self.follows = in_place, follows
        shape, leading = tensor.shape, tensor.ndim - axes
        self.batch, self.core = shape[:leading], shape[leading:]


def as_reals(**values: object) -> list[Tensor]:
    """Float arrays of one dtype. Lists and numbers follow the arrays."""
    leader, dtype, tensors = "", F64, []
    for name, value in values.items():
        if type(value) is Tensor or not isinstance(value, (list, tuple, int, float)):
            leader, dtype = name, as_tensor(name, value, REALS).dtype
            break
    for name, value in values.items():
        tensor = as_tensor(name, value, REALS, prefer=dtype)
        if tensor.dtype != dtype:
            raise TypeError(
                f"{leader} is {dtype} and {name} is {tensor.dtype}; they must have the same dtype"
            )
        tensors.append(tensor)
    return tensors


def as_matrices(
    name: str,
    tensor: Tensor,
    *,
    square: bool = False,
    in_place: bool = False,
    follows: tuple[int | None, ...] = (),
) -> Batched:
    if tensor.ndim < 2 or (square and tensor.shape[-1] != tensor.shape[-2]):
        raise ValueError(
            f"{name} must have shape (..., {'n' if square else 'm'}, n); got {tensor.shape}"
        )
    return Batched(name, tensor, 2, in_place, follows)


def batch_of(operands: Sequence[Batched]) -> Shape:
    shape = broadcast_shapes([each.batch for each in operands])
    if shape is None:
        listed = " and ".join(f"{each.name} of shape {each.tensor.shape}" for each in operands)
        raise ValueError(f"the batch axes of {listed} do not broadcast: lengths must be equal or 1")
    return shape


def _layout(ndim: int, axes: int) -> int:
    return Layout.ANY if not axes else Layout.ROWS_OR_COLUMNS if ndim > 1 else Layout.ROWS


def batched_node(
    primitive: str,
    inputs: Sequence[Batched],
    results: Sequence[tuple[Shape, DType]],
    *,
    flops: float,
    cuts_core: bool = False,
    forks: bool = False,
    **attributes: Attribute,
) -> tuple[Tensor, ...]:
    """A node whose C kernel takes `dense_params`.

    `results` and `flops` are for one of the batch. A window cuts the batch axes, and with
    `cuts_core` the first result's own axes too.
    """
    batch, dtype = batch_of(inputs), inputs[0].tensor.dtype
    reads, writes, axes, moved = [], [], [], 0
    for each in inputs:
        tensor, own = each.tensor, each.axes
        layout = _layout(tensor.ndim, own)
        reads.append(broadcast_read(tensor, batch, layout, each.in_place, own, each.follows))
        axes.append(own)
        moved += tensor.nbytes
    for core, kind in results:
        writes.append(Write(batch + core, kind, _layout(len(batch) + len(core), len(core))))
        axes.append(len(core))
    moved += math.prod(writes[0].shape) * dtype.itemsize
    cost = (
        moved * NANOSECONDS_PER_BYTE
        + math.prod(batch) * flops * dtype.itemsize * NANOSECONDS_PER_FLOP_BYTE
    )
    return node(
        typed(primitive, dtype),
        reads,
        writes,
        cost=cost,
        cuts=(1,) * len(writes[0].shape if cuts_core else batch),
        forks=forks,
        batch_axes=len(batch),
        axes=tuple(axes),
        **attributes,
    )


def as_addend(name: str, tensor: Tensor, core: Shape) -> Batched:
    """What a product adds: it broadcasts to the result, and the result may overwrite it."""
    axes = min(tensor.ndim, len(core))
    addend = Batched(name, tensor, axes, in_place=True, follows=tuple(range(-axes, 0)))
    if broadcast_shapes([addend.core, core]) != core:
        raise ValueError(
            f"{name} must broadcast to the result's (..., {str(core)[1:]}; got {tensor.shape}"
        )
    return addend
