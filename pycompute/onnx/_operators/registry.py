"""How an operator is declared.

A translation takes the node's inputs by position, and its attributes by keyword. Their annotations
say which values are supported. It may also ask for `opset`, and for the number of `outputs`. It
returns an array, or a tuple of them.

An input is a `Symbol`, or a NumPy array if its values are known, or None if it is left out.
"""

from __future__ import annotations

import inspect
import math
import types
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

import onnx

from pycompute._graph.tensors import DType
from pycompute._symbols.symbol import Function
from pycompute.onnx._types import ALL, working

LARGEST_KNOWN = 4096  # elements that NumPy works on while a model is loaded, or meets new shapes
CONTEXT = "opset", "outputs"
OLDEST_OPSET, NEWEST_OPSET = 7, 29  # before that, broadcasting had other rules

DTypes: TypeAlias = Sequence[Any]  # of a node's inputs; None for one that is left out, or unknown
Attributes: TypeAlias = Mapping[str, Any]
Store: TypeAlias = Callable[[Any, Attributes], Any]
Ints: TypeAlias = tuple[int, ...]
Floats: TypeAlias = tuple[float, ...]
Flag: TypeAlias = Literal[0, 1]


def _fits(value: object, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return type(value) in (int, str) and value in arguments
    if origin in (Union, types.UnionType):
        return any(_fits(value, each) for each in arguments)
    if origin is tuple:
        return type(value) is tuple and all(_fits(each, arguments[0]) for each in value)
    return hint is Any or type(value) is (origin or hint) or (hint is float and type(value) is int)


@dataclass(eq=False)
class Operator:
    name: str
    translate: Callable[..., Any]
    # The dtypes that its first input may have.
    types: Collection[DType] = ALL
    # The outputs' dtype, or a tuple of them whose last serves the rest, or a function of the
    # inputs' dtypes and the attributes that gives either. None stands for the first input's.
    result: Any = None
    # A function of the same that may say what is not supported, as in "with groups and float64".
    check: Callable[[DTypes, Attributes], str | None] | None = None
    # The inputs that it needs as NumPy arrays. If a value is computed, a run ends to fetch it.
    by_value: Collection[int] = ()
    # For NumPy arrays it gives NumPy arrays. Any other always gets a symbol as its first input.
    on_host: bool = False
    is_view: bool = False  # so it may be applied to large constants at load
    reads_only_shapes: bool = False
    is_output: bool = False  # the model returns its result, which needs memory of its own
    # It runs at each call, on real NumPy arrays and lists of them, and may call operations. This is
    # for results whose shapes depend on values.
    is_eager: bool = False
    has_subgraphs: bool = False
    # For an input that is a weight, a function of that and the attributes. It gives the order in
    # which to store the axes, or None, or a matrix `(out, in)` that it is to get as `Panels`.
    stores: Mapping[int, Store] = field(default_factory=dict)
    # Its result keeps the order of its first input, which is stored as that result's reader wants.
    stores_for_reader: bool = False
    # Given the attributes, whether its first input may be a product's `Panels`, for their rows.
    shares_panels: Callable[[Attributes], bool] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    @property
    def is_early(self) -> bool:
        """Whether it is to run as soon as its input exists, so as not to keep that alive."""
        return self.reads_only_shapes or self.is_output

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.translate).parameters.values())

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return {
            each.name: each.default for each in self._parameters if each.kind == each.KEYWORD_ONLY
        }

    @cached_property
    def _hints(self) -> dict[str, Any]:
        hints = get_type_hints(getattr(self.translate, "func", self.translate))
        return {name: hints[name] for name in self._defaults if name not in CONTEXT}

    @cached_property
    def _input_counts(self) -> tuple[int, float]:
        named = [each for each in self._parameters if each.kind < each.VAR_POSITIONAL]
        has_more = any(each.kind == each.VAR_POSITIONAL for each in self._parameters)
        least = sum([each.default is each.empty for each in named])
        return least, math.inf if has_more else len(named)

    def misfit(self, inputs: Sequence[str], attributes: Attributes) -> str | None:
        """What makes a node malformed."""
        least, most = self._input_counts
        if not least <= len(inputs) <= most or not all(inputs[:least]):
            return f"has {len(inputs)} inputs, or lacks one that it needs"
        for name, default in self._defaults.items():
            if (name in attributes) == (name in CONTEXT) and default is inspect.Parameter.empty:
                return f"has no proper attribute {name}"
        return None

    def completed(self, attributes: Attributes, opset: int, outputs: int) -> dict[str, Any]:
        context = {"opset": opset, "outputs": outputs}
        return (
            self._defaults
            | dict(attributes)
            | {name: context[name] for name in CONTEXT if name in self._defaults}
        )

    def problems(self, dtypes: DTypes, attributes: Attributes) -> Iterator[str]:
        """What is not supported, in words that follow its name."""
        misfits = [
            f"with {name!s:.50} = {value!r:.100}"
            for name, value in attributes.items()
            if value is not self._defaults.get(name, ...)
            and not (name in CONTEXT and name in self._defaults)
            and (name not in self._hints or not _fits(value, self._hints[name]))
        ]
        yield from misfits
        if dtypes and dtypes[0] is not None and dtypes[0] not in self.types:
            yield f"of {dtypes[0]}"
        elif not misfits and self.check and (problem := self.check(dtypes, attributes)):
            yield problem

    def dtypes(self, given: DTypes, attributes: Attributes, count: int) -> tuple[Any, ...]:
        result = self.result(given, attributes) if callable(self.result) else self.result
        listed = list(result) if type(result) is tuple else [result]
        listed = [next(iter(given), None) if each is None else each for each in listed]
        listed = [None if each is None else working(each) for each in listed]
        return tuple((listed + listed[-1:] * count)[:count])

    def is_known_in(self, opset: int) -> bool:
        """An opset that is too old or too new may define it as one that we know does."""
        known = min(max(opset, OLDEST_OPSET), NEWEST_OPSET)
        if opset == known:
            return True
        if opset > onnx.defs.onnx_opset_version() or opset < 1:
            return False
        try:
            ours, theirs = (onnx.defs.get_schema(self.name, each) for each in (known, opset))
        except onnx.defs.SchemaError:
            return False
        return bool(ours.since_version == theirs.since_version)


OPERATORS: dict[str, Operator] = {}


def _named(name: str) -> Operator:
    return OPERATORS[name]


def translates(*names: str, **traits: Any) -> Callable[[Function], Function]:
    """Register the translation of these operators. `Operator` has the traits."""

    def register(translate: Function) -> Function:
        OPERATORS.update({name: Operator(name, translate, **traits) for name in names})
        return translate

    return register
