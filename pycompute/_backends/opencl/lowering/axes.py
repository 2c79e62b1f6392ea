"""Bringing views with any number of axes down to the few that a kernel takes."""

import itertools
from collections.abc import Iterator, Sequence

from pycompute._backends.opencl.lowering.array_ref import ArrayRef


def _merged(views: Sequence[ArrayRef], leading: int) -> list[tuple[int, list[int]]]:
    """The length of each axis that is left, and its stride in each view."""
    axes: list[tuple[int, list[int]]] = []
    for axis, length in enumerate(views[0].shape[:leading]):
        strides = [view.strides[axis] for view in views]
        if length == 1:
            continue
        if axes and axes[-1][1] == [stride * length for stride in strides]:
            length *= axes.pop()[0]
        axes.append((length, strides))
    return axes


def with_merged_axes(views: Sequence[ArrayRef], start: int, stop: int) -> list[ArrayRef]:
    """The views with as few axes as their strides allow, but at least one, in place of these."""
    parts = [view.laid_out(view.shape[start:stop], view.strides[start:stop]) for view in views]
    axes = _merged(parts, stop - start) or [(1, [0] * len(views))]
    return [
        view.laid_out(
            (*view.shape[:start], *(length for length, _ in axes), *view.shape[stop:]),
            (*view.strides[:start], *(strides[k] for _, strides in axes), *view.strides[stop:]),
        )
        for k, view in enumerate(views)
    ]


def in_few_axes(views: Sequence[ArrayRef], leading: int, most: int) -> Iterator[list[ArrayRef]]:
    """The views with exactly `most` axes in place of their `leading` ones, which have one shape.

    Axes are merged where the strides allow. If too many are left, there is one piece for each
    index of the shortest ones.
    """
    axes = _merged(views, leading)
    axes = [(1, [0] * len(views))] * (most - len(axes)) + axes
    shortest = sorted(range(len(axes) - 1), key=lambda axis: axes[axis][0])[: len(axes) - most]
    kept = [each for axis, each in enumerate(axes) if axis not in shortest]
    for indices in itertools.product(*(range(axes[axis][0]) for axis in shortest)):
        yield [
            view.laid_out(
                [*(length for length, _ in kept), *view.shape[leading:]],
                [*(strides[which] for _, strides in kept), *view.strides[leading:]],
                moved=sum(
                    i * axes[axis][1][which] for i, axis in zip(indices, shortest, strict=True)
                ),
            )
            for which, view in enumerate(views)
        ]
