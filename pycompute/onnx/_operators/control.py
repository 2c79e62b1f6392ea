"""Branches and loops. Their inputs and results are values as they are, and a body is a function."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._graph.tensors import F32
from pycompute._symbols.symbol import Array
from pycompute.onnx._operators.registry import Attributes, DTypes, Ints, translates
from pycompute.onnx._values import Value, fetched, held

MOST_UNCOUNTED_TURNS = 100_000  # of a loop that only its condition ends


def _graphs(*names: str) -> Any:
    def check(_: DTypes, attributes: Attributes) -> str | None:
        are_graphs = all(hasattr(attributes[name], "output_dtypes") for name in names)
        return None if are_graphs else "without a subgraph"

    return check


def _results_of(name: str, skipped: int = 0) -> Any:
    return lambda _, attributes: attributes[name].output_dtypes[skipped:] or None


@translates(
    "If",
    result=_results_of("then_branch"),
    check=_graphs("then_branch", "else_branch"),
    is_eager=True,
    has_subgraphs=True,
)
def branch(condition: Value, *, then_branch: Any, else_branch: Any) -> tuple[Value, ...]:
    return tuple((then_branch if fetched(condition).item() else else_branch)())


def _stacked(steps: Sequence[Sequence[Array]], at: int, axis: int, dtype: Any) -> Value:
    if not steps:
        return np.empty(0, dtype or F32)
    return held(np.stack([each[at] for each in steps], axis))


@translates(
    "Loop", result=_results_of("body", 1), check=_graphs("body"), is_eager=True, has_subgraphs=True
)
def loop(
    count: Value = None, condition: Value = None, *state: Value, body: Any
) -> tuple[Value, ...]:
    steps: list[list[Array]] = []
    goes_on = held(np.array(True)) if condition is None else condition
    for turn in range(MOST_UNCOUNTED_TURNS + 1 if count is None else fetched(count).item()):
        if not fetched(goes_on).item() and (condition is not None or count is None):
            break
        if count is None and turn == MOST_UNCOUNTED_TURNS:
            raise ValueError(f"a loop without a count has at most {MOST_UNCOUNTED_TURNS} turns")
        goes_on, *results = body(held(np.array(turn, np.int64)), goes_on, *state)
        state, scanned = tuple(results[: len(state)]), results[len(state) :]
        if scanned:
            steps.append([fetched(each) for each in scanned])
    dtypes = body.output_dtypes[1 + len(state) :]
    return *state, *[_stacked(steps, at, 0, dtype) for at, dtype in enumerate(dtypes)]


def _check_scan(dtypes: DTypes, attributes: Attributes) -> str | None:
    return "before opset 9" if attributes["opset"] < 9 else _graphs("body")(dtypes, attributes)


@translates(
    "Scan", result=_results_of("body"), check=_check_scan, is_eager=True, has_subgraphs=True
)
def scan(
    *inputs: Value,
    body: Any,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
    opset: int,
) -> tuple[Value, ...]:
    state, given = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
    axes, directions = (e or [0] * len(given) for e in (scan_input_axes, scan_input_directions))
    walked = [
        np.moveaxis(fetched(each), axis, 0)[:: -1 if is_reversed else 1]
        for each, axis, is_reversed in zip(given, axes, directions, strict=True)
    ]
    steps = []
    for entries in zip(*walked, strict=True):
        results = body(*state, *[held(np.array(each)) for each in entries])
        state = tuple(results[: len(state)])
        steps.append([fetched(each) for each in results[len(state) :]])
    dtypes = body.output_dtypes[len(state) :]
    axes, directions = (e or [0] * len(dtypes) for e in (scan_output_axes, scan_output_directions))
    return *state, *[
        _stacked(steps[:: -1 if directions[at] else 1], at, axes[at], dtype)
        for at, dtype in enumerate(dtypes)
    ]
