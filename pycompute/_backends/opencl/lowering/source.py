"""The OpenCL C of a kernel: files of this package, under constants that launchers choose."""

import functools
import re
from collections.abc import Mapping
from importlib import resources
from typing import TypeAlias

import numpy as np

from pycompute._graph.tensors import DType


class Code(tuple[str, ...]):
    """Lines that a launcher has printed from its own words. No text of a user's may be in them."""


Define: TypeAlias = int | str | DType | Code

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOAT_NAMES = {"f4": "float", "f8": "double", "c8": "float2", "c16": "double2"}


def type_name(dtype: DType) -> str:
    """Types that OpenCL cannot compute with are unsigned integers of their size."""
    unsigned = "" if dtype.kind == "i" else "u"
    return _FLOAT_NAMES.get(dtype.str[1:]) or unsigned + _INTEGER_NAMES[dtype.itemsize]


@functools.cache
def _text(file: str) -> str:
    """Includes are resolved here, since compilers disagree on folders with spaces in them."""
    seen = set()

    def read(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (
            resources.files("pycompute._backends.opencl.families").joinpath(name).read_text("utf-8")
        )
        return _INCLUDE.sub(lambda match: read(match[1]), text)

    return read("common.cl") + read(file)


def _definition(name: str, value: Define) -> str:
    if isinstance(value, np.dtype):
        facts: dict[str, Define] = {
            name: type_name(value),
            f"{name}_SIZE": value.itemsize,
            f"{name}_FLOAT": value.kind in "fc",
            f"{name}_SIGNED": value.kind in "fci",
        }
        return "".join(map(_definition, facts, facts.values()))
    if isinstance(value, Code):
        return " \\\n  ".join((f"#define {name}", *value)) + "\n"
    if isinstance(value, str):
        assert value.isidentifier(), value
        return f"#define {name} {value}\n"
    return f"#define {name} {int(value)}\n"


def source_of(file: str, defines: Mapping[str, Define]) -> str:
    """A dtype `T` also defines `T_SIZE`, `T_FLOAT` and `T_SIGNED`."""
    return "".join(map(_definition, defines, defines.values())) + _text(file)
