"""Dividing a call's steps into stages, between which results are Dask arrays."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from dask.array.core import Array

from pycompute._backends.dask.axes import Axis, find_cuts, follow_chunks, is_local, is_strided
from pycompute._backends.dask.expressions import as_configured
from pycompute._backends.dask.joining import run_join
from pycompute._backends.dask.labels import run_label, run_regions
from pycompute._backends.dask.reductions import reducer_of, run_reduction
from pycompute._backends.dask.resizing import run_resize
from pycompute._backends.dask.statistics import STATISTICS, run_statistic
from pycompute._backends.dask.steps import Step, Steps, reshaped, take_view
from pycompute._backends.dask.tiles import as_lazy, run_in_tiles
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import Tensor
from pycompute._ops.batches import IMAGE_AXES
from pycompute._ops.expressions.reductions import reduction
from pycompute._ops.geometry.resizing import resize
from pycompute._ops.nn.copies import concatenate, reshape
from pycompute._ops.regions.components import label, regions
from pycompute._pycompute import map_leaves

SUPPORTED = (
    "element-wise operations, filters, pyramids, per-pixel colour conversions, batches of matrices,"
    " resize, concatenate, reshape, reduce, histogram, mean_stddev, min_max_location, otsu_level,"
    " equalize_histogram, label, regions, and pipelines of these and of NumPy's arithmetic and"
    " reductions"
)
ON_WHOLE_ARRAYS = (take_view, concatenate, reshape, resize, label, regions)


def apply(op: Operation[...], /, *inputs: Any, **options: Any) -> Any:
    """`op(*inputs, **options)` for Dask arrays, as lazy Dask arrays. Nothing is computed yet.

    It takes element-wise operations, filters, pyramids, per-pixel colour conversions, batches of
    matrices, `concatenate`, `reshape`, `reduce`, `histogram`, `mean_stddev`, `min_max_location`,
    `resize`, `otsu_level`, `equalize_histogram`, `label`, `regions`, and pipelines of these and of
    NumPy's arithmetic and reductions. Any other operation is a `ValueError`.
    Arrays in memory, constants and numbers may be among the inputs.

    For any chunking, integers equal the in-memory result and floats are within the operation's
    bound. Axes that cannot be cut are merged into one chunk. Several results come as the
    operation's tuple; give them to one `dask.compute`, and they share their work.
    """
    if not isinstance(op, Operation):
        raise TypeError(f"op must be one of pycompute's operations or a pipeline; got {op!r}")
    if options.pop("out", None) is not None:
        raise TypeError("out cannot be given, since results are lazy; use dask.array.store")
    if op is regions and options.get("max_regions") is None:
        steps = Steps(op, inputs, options | {"max_regions": 1})  # a recording needs some limit
        step = steps.makers[steps.outputs[0]]
        images = [as_lazy(steps.sources[tensor]) for tensor in step.inputs]
        arrays = dict(zip(step.outputs, run_regions(step, images, unlimited=True), strict=True))
    else:
        steps = Steps(op, inputs, options)
        arrays = Stages(op.__name__, steps).arrays
    return map_leaves(lambda tensor: _result(tensor, arrays[tensor]), steps.result)


def _result(tensor: Tensor, array: Any) -> Any:
    """An input that is returned as it came may still have another byte order."""
    return as_configured(as_lazy(array).astype(tensor.dtype))  # type: ignore[no-untyped-call]


def _merging(steps: Sequence[Step], sources: dict[Tensor, Any]) -> set[Step]:
    """Those that take their inputs as whole Dask arrays."""
    chunked = {
        (tensor, axis)
        for tensor, source in sources.items()
        for axis, count in enumerate(source.numblocks if isinstance(source, Array) else ())
        if count > 1
    }
    for step in steps:
        follow_chunks(step, chunked)

    def merges(step: Step) -> bool:
        if step.function is reduction:
            return any((step.inputs[0], axis) in chunked for axis in reducer_of(step).axes)
        if step.function in STATISTICS:
            return step.inputs[0].ndim <= IMAGE_AXES  # a batch is cut between its images
        return step.function in ON_WHOLE_ARRAYS

    return set(filter(merges, steps))


def _run_whole(step: Step, arrays: Sequence[Array]) -> list[Any]:
    if step.function is concatenate:
        return run_join(step, arrays)
    if step.function is regions:
        return run_regions(step, arrays)
    array = arrays[0]
    if step.function is label:
        return run_label(step, array)
    if step.function is resize:
        return run_resize(step, array)
    if step.function is reshape:
        return [reshaped(array, step.outputs[0].shape)]
    if step.function is take_view:
        return [take_view(array, step.args[1])]
    return (run_reduction if step.function is reduction else run_statistic)(step, array)


class Stages:
    """Fills `arrays` with a recording's outputs, and with what passes between its stages."""

    def __init__(self, label: str, recording: Steps) -> None:
        self._label, self._makers = label, recording.makers
        self._order = {step: i for i, step in enumerate(self._makers.values())}
        self.arrays = dict(recording.sources)
        steps = self._behind(recording.outputs)
        merging = _merging(steps, self.arrays)
        self._check(step for step in steps if step not in merging)
        # A statistic waits for every tile, and a stride would multiply the halos that follow it.
        ending = merging.union(filter(is_strided, steps))
        wanted = dict.fromkeys(recording.outputs)
        depths: dict[Step, int] = {}
        for step in steps:
            made = {each: self._makers[each] for each in step.inputs if each in self._makers}
            depths[step] = max((depths[by] + (by in ending) for by in made.values()), default=0)
            wanted |= {each: None for each in made if made[each] in ending or step in merging}
        for depth in sorted(set(depths.values())):
            local = {step for step in steps if depths[step] == depth} - merging
            self._run_local([each for each in wanted if self._makers.get(each) in local])
            for step in steps:
                if step in merging and depths[step] == depth:
                    results = _run_whole(step, [as_lazy(self.arrays[x]) for x in step.inputs])
                    self.arrays.update(zip(step.outputs, results, strict=True))

    def _check(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if not is_local(step):
                caller = "" if step.name == self._label else f", which {self._label} calls,"
                raise ValueError(
                    f"{step.name}{caller} cannot run on chunks with these arguments;"
                    f" pycompute.dask supports {SUPPORTED}"
                )

    def _behind(self, tensors: Iterable[Tensor]) -> list[Step]:
        found: set[Step] = set()
        pending = list(tensors)
        while pending:
            tensor = pending.pop()
            if tensor in self.arrays:
                continue
            if (step := self._makers[tensor]) not in found:
                found.add(step)
                pending += step.inputs
        return sorted(found, key=self._order.__getitem__)

    def _run_local(self, outputs: Sequence[Tensor]) -> None:
        """Outputs share their tiles if they have the same axes to cut."""
        outputs = [tensor for tensor in outputs if tensor not in self.arrays]
        steps = self._behind(outputs)
        cuts = find_cuts(steps)
        groups: dict[frozenset[Axis], list[Tensor]] = defaultdict(list)
        for tensor in outputs:
            sides = [(tensor, axis) for axis in range(tensor.ndim)]
            groups[frozenset(cuts[side].axis for side in sides if side in cuts)].append(tensor)
        if len(groups) != 1:
            for group in groups.values():
                self._run_local(group)
            return
        made = {tensor for step in steps for tensor in step.outputs}
        read = [tensor for step in steps for tensor in step.inputs if tensor not in made]
        inputs = {tensor: self.arrays[tensor] for tensor in read}
        results = run_in_tiles(self._label, steps, cuts, inputs, outputs)
        self.arrays.update(zip(outputs, results, strict=True))
