"""The `config_id` of a call. Stored tunings are filed under it, so its form must not change."""

import hashlib
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._graph.operation import Operation
from pycompute._ops.options import to_float
from pycompute._pycompute import Composite, Program, find_arrays

LONGEST_TEXT = 60  # of one argument; a longer one is abbreviated


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _array(array: Any) -> str:
    return f"{array.dtype}[{'x'.join(map(str, array.shape))}]"


def _describe(value: Any) -> str:
    if isinstance(value, list | tuple):
        text = f"({','.join(map(_describe, value))})"
        return text if len(text) <= LONGEST_TEXT else _digest(text)
    if isinstance(value, Composite | complex):
        return repr(value)
    if isinstance(value, numbers.Real):
        return repr(to_float(value)).removesuffix(".0")
    if value is None or isinstance(value, str | np.dtype | np.bool_):
        return str(value)
    if isinstance(value, type) and issubclass(value, np.generic):
        return str(np.dtype(value))
    return next(map(_array, find_arrays(value)), type(value).__name__)


def config_id(
    operation: Operation[...], args: Sequence[Any], options: dict[str, Any], program: Program
) -> str:
    """Arguments at their defaults are left out, so that a new option changes no id."""
    signature = operation._signature
    given = {
        name: _describe(value) for name, value in signature.bind(*args, **options).arguments.items()
    }
    arguments = ",".join(
        f"{name}={text}"
        for name, text in given.items()
        if text != _describe(signature.parameters[name].default)
    )
    name = operation.__name__
    if operation.__module__ != "pycompute":  # pipelines may share a name
        name += "_" + _digest(
            repr(
                [
                    (node.primitive, node.dtype, [read.tensor.slot for read in node.reads])
                    for node in program.passes
                ]
            )
        )
    return f"{name}({arguments})->{','.join(map(_array, program.outputs))}"
