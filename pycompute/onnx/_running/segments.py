"""A run of nodes that is one program, for each set of shapes that it meets."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._ops.nn.panels import Panels, from_panels
from pycompute._pycompute import Constant
from pycompute._symbols.moves import index_error
from pycompute.onnx._running.stretching import Sample, Stretcher
from pycompute.onnx._running.tracing import Place, Script, Trace, run_trace
from pycompute.onnx._values import Device, Held, Value, describe_known, fetched, on_host

MOST_TRACES = 256  # of one segment


class Traces:
    """By the shapes and known values that they are for. Equal segments share them."""

    def __init__(self, may_stretch: bool) -> None:
        self.kept: dict[Any, Trace] = {}
        self.stretcher = Stretcher() if may_stretch else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Traces, (self.stretcher is not None,)

    def start(self, key: Any) -> Trace:
        trace = Trace()
        if self.stretcher is not None:
            trace.recipe = self.stretcher.recipe(key)
            trace.margins = [] if trace.recipe is None and self.stretcher.is_learning else None
        return trace

    def keep(self, key: Any, trace: Trace) -> None:
        if self.stretcher is not None and trace.margins is not None:
            self.stretcher.learn(trace.recipe and Sample(key, tuple(trace.margins), trace.recipe))
        trace.margins = trace.recipe = None
        if len(self.kept) >= MOST_TRACES:
            self.kept.pop(next(iter(self.kept.copy())), None)
        self.kept[key] = trace


def describe(value: Value) -> Any:
    """All that a trace may depend on."""
    if type(value) is Held:
        return value[1:], value.array.shape, value.array.dtype, type(value.array) is Constant
    if type(value) is Panels:
        return value[1:], value.values.shape, value.values.dtype
    if type(value) is np.ndarray:
        return describe_known(value)
    if value is None:
        return None
    raise ValueError("the model is malformed: an operator on tensors is given a sequence")


def _arrays(values: Sequence[Value]) -> list[Any]:
    return [value[0] for value in values if type(value) in (Held, Panels)]


def _on_device(value: Value, device: Device) -> Value:
    if type(value) is Held:
        return value._replace(array=device.of(value.array))
    if type(value) is Panels:
        return value._replace(values=device.weight(value.values, lambda _: from_panels(value)))
    return value


class Segment:
    """Its script's arguments are the `names`, which come with a call, and then the `fixed`."""

    def __init__(
        self,
        script: Script,
        names: list[str],
        looked_at: set[str],
        fixed: list[Value],
        traces: Traces,
    ) -> None:
        self._script, self._names, self._looked_at = script, names, looked_at
        self._fixed, self._weights, self._traces = fixed, _arrays(fixed), traces

    def run(self, values: dict[str, Value], device: Device | None) -> None:
        given = [
            fetched(values[name]) if name in self._looked_at else values[name]
            for name in self._names
        ]
        key = device is None, *map(describe, given)
        if device is None:
            arrays, given = _arrays(given) + self._weights, given + self._fixed
        else:
            given = [_on_device(value, device) for value in given + self._fixed]
            arrays = _arrays(given) or [device.near]
        kept = self._traces.kept.get(key)
        trace = kept or self._new_trace(key, given, device)
        if kept is None or not trace.is_idle:
            arrays += run_trace(trace, *arrays)
        if kept is None:
            self._traces.keep(key, trace)
        for position, length in trace.checks:
            if on_host(arrays[position]):
                raise index_error(length)
        for name, result in zip(self._script.results, trace.results or (), strict=True):
            values[name] = Held(arrays[result[0]], *result[1:]) if type(result) is Place else result

    def _new_trace(self, key: Any, given: list[Value], device: Device | None) -> Trace:
        trace = self._traces.start(key)
        trace.script, trace.on_device = self._script, device is not None
        # It must not keep the caller's arrays alive, nor see a known one change.
        trace.values = [
            type(each)(None, *each[1:]) if type(each) in (Held, Panels) else each for each in given
        ]
        count = len(self._names)
        trace.values[:count] = map(copy.copy, trace.values[:count])
        return trace
