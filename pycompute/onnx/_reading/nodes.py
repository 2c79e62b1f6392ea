"""The nodes and graphs of a model, once they are checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycompute._graph.tensors import DType
from pycompute.onnx._operators.registry import Operator
from pycompute.onnx._reading.errors import malformed, quoted

# What a translation may raise for arguments that do not fit, and as what that is passed on.
MISTAKES: dict[type[Exception], type[Exception]] = {
    NotImplementedError: NotImplementedError,
    MemoryError: MemoryError,
    **dict.fromkeys((ValueError, TypeError, AttributeError, ArithmeticError), ValueError),
    LookupError: IndexError,
}


@dataclass(slots=True, eq=False)
class OnnxNode:
    """An input or an output that is left out has the name ""."""

    operator: Operator
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    dtypes: tuple[DType | None, ...] = ()  # of the outputs, where they are known
    outer_names: tuple[str, ...] = ()  # that its subgraphs read
    needs: Sequence[str] = ()  # all the names that it reads

    def translate(self, arguments: Sequence[Any], **replaced: Any) -> Sequence[Any]:
        """A result for each output. An error names the node."""
        try:
            result = self.operator.translate(
                *arguments, **(self.attributes | replaced if replaced else self.attributes)
            )
        except tuple(MISTAKES) as error:
            kind = next(to for each, to in MISTAKES.items() if isinstance(error, each))
            shapes = ", ".join([str(getattr(each, "shape", "-")) for each in arguments[:16]])
            raise kind(f"{self}, on inputs of shapes {shapes}: {error}") from error
        results = result if type(result) is tuple else (result,)
        if len(results) < len(self.outputs):
            raise malformed(f"{self} has {len(self.outputs)} outputs, but gives {len(results)}")
        return [np.asarray(each) if isinstance(each, np.generic) else each for each in results]

    def __str__(self) -> str:
        return f"the {self.operator.name} node {quoted(self.name)}"


@dataclass(slots=True, eq=False)
class OnnxGraph:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    nodes: list[OnnxNode]
    constants: Mapping[str, Any]  # those of the graphs around it too
    output_dtypes: tuple[DType | None, ...]
    outer_names: tuple[str, ...] = field(default=())


def depth_first(
    wanted: Iterable[str], producers: Mapping[str, Any], needs: Callable[[Any], Sequence[str]]
) -> list[Any]:
    """The producers that the wanted names depend on, each after those of its needs in turn."""
    ordered: list[Any] = []
    is_done: dict[int, bool] = {}
    pending = [(None, iter(wanted))]
    while pending:
        node, names = pending[-1]
        for name in names:
            producer = producers.get(name)
            if producer is not None and not is_done.get(id(producer)):
                if id(producer) in is_done:
                    raise malformed(f"it has a cycle: {quoted(name)} depends on itself")
                is_done[id(producer)] = False
                pending.append((producer, iter(needs(producer))))
                break
        else:
            pending.pop()
            is_done[id(node)] = True
            ordered.append(node)
    return ordered[:-1]
