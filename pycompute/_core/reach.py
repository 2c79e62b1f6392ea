"""What follows from the rows and columns that each launch reads."""

import math
from collections.abc import Iterable, Iterator, Sequence

from pycompute._core.graph import Launch, Read, Span
from pycompute._core.options import BorderSize
from pycompute._core.tensor import Shape, Tensor

NO_BORDER = BorderSize(0, 0, 0, 0)


def local(read: Read, axes: Iterable[int | None] | None = None, granules: Shape = ()) -> Read:
    """Declare that the operation, called on a part of this input, gives that part of its results.

    `axes` has, for each leading axis of the input, the axis of the first output that it follows or
    broadcasts to, or None if it is needed whole. By default they align at the end, as in NumPy.
    A part starts at a multiple of `granules`, and includes what `rows` and `columns` reach.
    """
    followed = range(-read.tensor.ndim, 0) if axes is None else axes
    return read._replace(axes=tuple(followed), granules=granules)


def shared_axes(launches: Sequence[Launch], outputs: Sequence[Tensor]) -> int | None:
    """How many leading axes the outputs share; None if they do not follow one box."""
    if any(step.cuts is None for step in launches):
        return None
    shared = 0
    for lengths in zip(*(tensor.shape for tensor in outputs), strict=False):
        if len(set(lengths)) > 1:
            break
        shared += 1
    return shared if shared or len(launches) == 1 or len(outputs) == 1 else None


def window_steps(outputs: Sequence[Tensor], shared: int) -> Shape:
    if not outputs[0].size and any(tensor.size for tensor in outputs):
        shared = 0  # any part would be an empty window, and so leave the others unwritten
    steps = [tensor.producer.steps for tensor in outputs if tensor.producer]
    return tuple(
        min(math.lcm(*(each[axis] for each in steps)) if axis < shared else length, length) or 1
        for axis, length in enumerate(outputs[0].shape)
    )


def _widen(before: int, after: int, span: Span) -> tuple[int, int]:
    if not span.size:
        return 0, 0
    first = (-before * span.step + span.offset) // span.per
    last = -(-after * span.step // span.per) + span.offset // span.per + span.size - 1
    return max(-first, 0), max(last, 0)


def border_size(launches: Sequence[Launch], outputs: Sequence[Tensor]) -> BorderSize:
    """How far from an output pixel the caller's inputs are read, in their own pixels."""
    borders = dict.fromkeys(outputs, NO_BORDER)
    for step in reversed(launches):
        own = _widest([borders.get(tensor, NO_BORDER) for tensor in step.outputs])
        for read in step.reads:
            top, bottom = _widen(own.top, own.bottom, read.rows)
            left, right = _widen(own.left, own.right, read.columns)
            earlier = borders.get(read.tensor, NO_BORDER)
            borders[read.tensor] = _widest([earlier, BorderSize(top, left, bottom, right)])
    return _widest([NO_BORDER, *(borders[tensor] for tensor in borders if not tensor.producer)])


def _widest(borders: Sequence[BorderSize]) -> BorderSize:
    return BorderSize(*map(max, zip(*borders, strict=True)))


def in_place_pairs(
    launches: Sequence[Launch], outputs: Sequence[Tensor]
) -> Iterator[tuple[Tensor, Tensor]]:
    """The inputs that an output may overwrite: those that nothing reads afterwards."""
    if len(launches) > 1 and not all(read.in_place for step in launches for read in step.reads):
        return
    final = set(outputs)
    blocked: set[Tensor] = set()
    inputs = {read.tensor for step in launches for read in step.reads if not read.tensor.producer}
    for step in reversed(launches):
        blocked.update(read.tensor for read in step.reads if not read.in_place)
        if step.outputs[0] in final:
            yield from ((tensor, step.outputs[0]) for tensor in inputs - blocked)
        blocked.update(read.tensor for read in step.reads)
