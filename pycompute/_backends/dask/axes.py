"""Which axes of a group of steps may be cut, from what their nodes read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pycompute._backends.dask.joining import axis_of
from pycompute._backends.dask.steps import Reads, Step, take_view
from pycompute._graph.nodes import SAME, Read, Span
from pycompute._graph.tensors import Tensor
from pycompute._ops.geometry.resizing import resize
from pycompute._ops.nn.copies import concatenate, reshape

Side: TypeAlias = tuple[Tensor, int]  # one axis of one tensor


@dataclass(eq=False)
class Axis:
    """Sides that are cut together. It counts the inputs' elements."""

    length: int
    halo: int = 0
    granule: int = 1


class Cut(NamedTuple):
    """A side has one element for every `stride` of the axis."""

    axis: Axis
    stride: int


class Link(NamedTuple):
    source: Side
    result: Side
    span: Span
    granule: int


def _links(node: Reads, read: Read) -> Iterator[Link]:
    shape, spans = node.outputs[0].shape, (read.rows, read.columns)
    for own, axis in enumerate(read.axes or ()):
        span = spans[own] if own < 2 and spans[own].size else SAME
        granule = read.granules[own] if own < len(read.granules) else 1
        # The lengths differ where an axis is broadcast.
        if axis is not None and -(-read.tensor.shape[own] // span.step) == shape[axis]:
            for output in node.outputs:
                yield Link((read.tensor, own), (output, axis % len(shape)), span, granule)


def _strided(step: Step) -> set[Tensor]:
    links = (link for each in step.nodes for read in each.reads for link in _links(each, read))
    return {link.result[0] for link in links if link.span.step > 1}


def is_strided(step: Step) -> bool:
    return bool(_strided(step))


def is_local(step: Step) -> bool:
    """Whether parts of the step's inputs give parts of its results."""
    behind: dict[Tensor, set[Tensor]] = {}
    for node in step.nodes:
        if all(read.axes is None for read in node.reads):
            return False
        read = {each.tensor for each in node.reads}
        read.update(*(behind.get(tensor, ()) for tensor in read))
        behind |= dict.fromkeys(node.outputs, read)
    # No link says how to cut an input whose shape is only checked, or what follows a stride.
    reads = [behind.get(tensor, set()) for tensor in step.outputs]
    return all(each.issuperset(step.inputs) and each.isdisjoint(_strided(step)) for each in reads)


def follow_chunks(step: Step, chunked: set[Side]) -> None:
    """Adds the sides that the step may make in several chunks, as those that it reads have."""
    for node in step.nodes:
        for read in node.reads:
            chunked.update([link.result for link in _links(node, read) if link.source in chunked])
    if step.function is concatenate:
        axes = {axis for _, axis in _sides(*step.inputs) & chunked} | {axis_of(step)}
        chunked |= {(step.outputs[0], axis) for axis in axes}
    if step.function in (reshape, resize) and not chunked.isdisjoint(_sides(*step.inputs)):
        chunked |= _sides(*step.outputs)
    if step.function is take_view:
        (base, view), (made,) = step.args, step.outputs
        if not view.reshapes:
            chunked |= {(made, k) for k, axis in enumerate(view.axes) if (base, axis) in chunked}
        elif not chunked.isdisjoint(_sides(base)):
            chunked |= _sides(made)


def _sides(*tensors: Tensor) -> set[Side]:
    return {(tensor, axis) for tensor in tensors for axis in range(tensor.ndim)}


def _survey(steps: Sequence[Step]) -> tuple[list[Link], set[Side]]:
    """The links in the order of their nodes, and the sides that something needs whole."""
    links: list[Link] = []
    whole: set[Side] = set()
    for step in steps:
        known = {*step.inputs, *(tensor for node in step.nodes for tensor in node.outputs)}
        for node in step.nodes:
            followed: set[Side] = set()
            for read in node.reads:
                own = list(_links(node, read))
                links += own
                followed.update(link.result for link in own)
                whole |= _sides(read.tensor) - {link.source for link in own}
                if read.tensor not in known:
                    whole |= _sides(read.tensor)  # a definition's own table
            whole |= _sides(*node.outputs) - followed
    return links, whole


def find_cuts(steps: Sequence[Step]) -> dict[Side, Cut]:
    """The sides that may be cut. No step may read the result of a strided one."""
    links, whole = _survey(steps)
    groups: dict[Side, set[Side]] = {}
    reach: dict[Side, int] = {}
    for source, result, span, _ in links:
        joined = groups.get(source, {source}) | groups.get(result, {result})
        groups.update(dict.fromkeys(joined, joined))
        # The same on both sides, since what lies beyond an edge may be reflected.
        halo = max(-span.offset, span.offset + span.size - 1)
        reach[result] = max(reach.get(result, 0), reach.get(source, 0) + halo)
    cuts: dict[Side, Cut] = {}
    for group in {id(group): group for group in groups.values()}.values():
        own = [link for link in links if link.source in group]
        length = max(tensor.shape[axis] for tensor, axis in group)
        crosses_itself = len({tensor for tensor, _ in group}) < len(group)
        if length > 1 and whole.isdisjoint(group) and not crosses_itself:
            granule = math.lcm(*(each for link in own for each in (link.granule, link.span.step)))
            axis = Axis(length, max(reach[link.result] for link in own), granule)
            cuts |= {link.source: Cut(axis, 1) for link in own}
            cuts |= {link.result: Cut(axis, link.span.step) for link in own}
    return cuts
