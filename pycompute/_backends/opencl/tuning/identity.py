"""The `config_id` of a call. Stored tunings are filed under it, so its form must not change."""

import hashlib
import numbers
import re
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from pycompute._pycompute import (
    Composite,
    Number,
    Origin,
    Program,
    find_arrays,
    find_numbers,
    to_float,
)

LONGEST_TEXT = 60  # of one argument; a longer one is abbreviated to a digest

_DIGEST = re.compile(r"[0-9a-f]{16}")
_PIPELINES_DIGEST = re.compile(r"_[0-9a-f]{16}\(")


class Kinship(IntEnum):
    """What a stored `config_id` is to a program. The choices of a closer one win."""

    NONE = 0
    # Pipelines with the same name and arrays. Digests of passes differ between releases.
    OTHER_PASSES_AND_NUMBERS = 1
    OTHER_PASSES = 2
    SAME_PROGRAM = 3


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


def _without_numbers(attribute: Any) -> Any:
    if isinstance(attribute, tuple):
        return tuple(map(_without_numbers, attribute))
    return None if type(attribute) is Number else attribute


def _digest_of_passes(program: Program) -> str:
    passes = [
        (
            node.primitive,
            node.dtype,
            [read.tensor.slot for read in node.reads],
            _without_numbers(tuple(node.attributes.items())),
        )
        for node in program.passes
    ]
    return _digest(repr(passes))


def config_id(origin: Origin, program: Program) -> str:
    """Arguments at their defaults are left out, so that a new option changes no id."""
    signature = origin.operation._signature
    bound = signature.bind(*origin.args, **origin.options).arguments
    arguments = ",".join(
        f"{name}={text}"
        for name, value in bound.items()
        if (text := _describe(value)) != _describe(signature.parameters[name].default)
    )
    name = origin.operation.__name__
    if origin.operation.__module__ != "pycompute":  # pipelines may share a name
        name += "_" + _digest_of_passes(program)
    return f"{name}({arguments})->{','.join(map(_array, program.outputs))}"


def general_id(config_id: str) -> str:
    """Without the digest of a pipeline's passes."""
    return _PIPELINES_DIGEST.sub("(", config_id, count=1)


def name_and_results(config_id: str) -> tuple[str, str]:
    """What all ids that are akin have in common."""
    return general_id(config_id).partition("(")[0], config_id.rpartition(")->")[2]


def _arguments(config_id: str) -> dict[str, str]:
    text = config_id.partition("(")[2].rpartition(")->")[0]
    pairs = (each.partition("=") for each in re.split(r",(?=\w+=)", text))
    return {name: value for name, _, value in pairs if name}


def _numbers_in(text: str) -> list[float] | None:
    """None if it describes anything else."""
    try:
        return [float(each) for each in re.findall(r"[^(),]+", text)]
    except ValueError:
        return None


class _Varying(NamedTuple):
    """An argument whose numbers are inputs of the template's formula."""

    registers: slice
    default: str


class Identity:
    """Tells which stored ids are of calls that one program serves, whichever of them came first."""

    def __init__(self, origin: Origin, program: Program) -> None:
        self.config_id = config_id(origin, program)
        self._template, self._program = origin.formula, program.formula
        self._inputs: list[float] = []
        self._varying: dict[str, _Varying] = {}
        if self._template is not None:
            self._find_varying(origin)

    def _find_varying(self, origin: Origin) -> None:
        parameters = origin.operation._signature.parameters
        names = origin.operation._positional_names(len(origin.args))
        for name, value in (*zip(names, origin.args, strict=False), *origin.options.items()):
            start = len(self._inputs)
            self._inputs += find_numbers(value)
            if name in parameters and len(self._inputs) > start:
                default = _describe(parameters[name].default)
                self._varying[name] = _Varying(slice(start, len(self._inputs)), default)

    def kinship(self, stored_id: str) -> Kinship:
        """For an id with the same `name_and_results`."""
        ours, theirs = _arguments(self.config_id), _arguments(stored_id)
        differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        if self._template is not None:
            is_served = not differing or self._accepts({n: theirs.get(n) for n in differing})
            return Kinship.SAME_PROGRAM if is_served else Kinship.NONE
        for text in (each.get(name, "") for each in (ours, theirs) for name in differing):
            if _numbers_in(text) is None and not _DIGEST.fullmatch(text):
                return Kinship.NONE
        if stored_id.partition("(")[0] == self.config_id.partition("(")[0]:
            return Kinship.SAME_PROGRAM
        return Kinship.OTHER_PASSES_AND_NUMBERS if differing else Kinship.OTHER_PASSES

    def _accepts(self, changes: dict[str, str | None]) -> bool:
        """Whether the same call with these arguments would get the same program."""
        assert self._template is not None
        inputs = list(self._inputs)
        if len(inputs) != self._template.inputs or not changes.keys() <= self._varying.keys():
            return False
        for name, text in changes.items():
            registers, default = self._varying[name]
            if text and _DIGEST.fullmatch(text) and registers.stop - registers.start > 1:
                continue  # a long list, whose numbers were not stored
            given = _numbers_in(text or default)
            if given is None or len(given) != registers.stop - registers.start:
                return False
            inputs[registers] = given
        results = self._template.results(inputs)
        return results is not None and self._program.results(results) is not None
