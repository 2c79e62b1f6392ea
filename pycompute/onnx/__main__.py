"""`python -m pycompute.onnx FILE`: whether a model is supported, and where its time goes."""

import argparse
import sys
import time
from collections import Counter
from typing import Any

import numpy as np

import pycompute as pc
from pycompute._pycompute import Node, time_stages
from pycompute.onnx import Model, ValueInfo, load

USUAL_LENGTH = 64  # of an axis that may change, other than the first
LEAST_RUNS, SECONDS = 3, 1.0
WIDEST_LABEL = 70


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m pycompute.onnx", description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--feed", help="an .npz file of the inputs; by default they are made up")
    parser.add_argument(
        "--length",
        action="append",
        default=[],
        metavar="NAME=N",
        help=f"of a named axis; by default 1 for a first axis, and {USUAL_LENGTH} for others",
    )
    parser.add_argument(
        "--rows", type=int, default=20, help="how many of the slowest nodes to list"
    )
    return parser.parse_args()


def _made_up(info: ValueInfo, lengths: dict[Any, int]) -> Any:
    """Integers are 1, which suits tokens, masks and lengths alike."""
    shape = [
        each if isinstance(each, int) else lengths.get(each, USUAL_LENGTH if axis else 1)
        for axis, each in enumerate(info.shape or ())
    ]
    dtype = info.dtype or np.dtype(np.float32)
    values = np.random.default_rng(0).random(shape) if dtype.kind == "f" else np.ones(shape)
    return [values.astype(dtype)] if info.is_sequence else values.astype(dtype)


def _label(stage: list[Node]) -> str:
    """The first of the file's nodes that a stage does the work of, and their operators."""
    nodes = sorted({each for node in stage for each in node.lines or ()}, key=lambda each: each[1])
    operators = "+".join(dict.fromkeys(operator for _, _, operator in nodes))
    return f"{nodes[0][0]!r} {operators}"[-WIDEST_LABEL:] if nodes else ""


def _print_times(model: Model, feed: dict[str, Any], rows: int) -> None:
    runs: list[tuple[float, list[tuple[list[Node], float]]]] = []
    end = time.perf_counter() + SECONDS
    while len(runs) < LEAST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        stages = time_stages(model.run, None, feed)
        runs.append((time.perf_counter() - start, stages))
    whole, stages = min(runs, key=lambda run: run[0])
    print(
        f"\nThe best of {len(runs)} runs took {whole * 1e3:.2f} ms; threads: {pc.get_num_threads()}"
    )
    kinds: Counter[str] = Counter()
    nodes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for stage, seconds in stages:
        kind, nanoseconds = "+".join([node.primitive for node in stage]), round(seconds * 1e9)
        place = f"{kind} {list(stage[-1].outputs[0].shape)} {_label(stage)}"
        kinds[kind] += nanoseconds
        nodes[place] += nanoseconds
        counts.update([kind, place])
    kinds["Python"] = round(whole * 1e9) - kinds.total()
    for title, table in ("By kernel", kinds), ("By node; equal layers go by the first", nodes):
        print(f"\n{'ms':>9} {'share':>6} {'times':>6}  {title}")
        for name, total in table.most_common(rows):
            print(f"{total / 1e6:9.3f} {total / 1e9 / whole:6.1%} {counts[name] or '':>6}  {name}")


def _main() -> None:
    arguments, start = _arguments(), time.perf_counter()
    model = load(arguments.file)
    print(
        f"{arguments.file} is supported. It loaded in {(time.perf_counter() - start) * 1e3:.0f} ms."
    )
    for kind, infos in ("input", model.inputs), ("output", model.outputs):
        for info in infos:
            print(f"  {kind} {info.name!r}: {info.dtype} {info.shape}")
    lengths = {name: int(n) for name, _, n in (each.rpartition("=") for each in arguments.length)}
    if arguments.feed:
        _print_times(model, dict(np.load(arguments.feed)), arguments.rows)
        return
    try:
        _print_times(model, {e.name: _made_up(e, lengths) for e in model.inputs}, arguments.rows)
    except (ValueError, IndexError) as error:
        print(f"It cannot be timed on made-up inputs, so give it --feed or --length: {error}")


if __name__ == "__main__":
    try:
        _main()
    except (OSError, ValueError, TypeError, IndexError, MemoryError) as error:
        sys.exit(str(error))
