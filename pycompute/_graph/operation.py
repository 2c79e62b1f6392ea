"""The wrapper that makes a definition into an operation."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Self, TypeVar

from pycompute._graph.describe import describe
from pycompute._graph.tensors import TensorInfo
from pycompute._process.forks import fork_safe_cached_property
from pycompute._pycompute import (
    Calling,
    Kernel,
    OperationBase,
    Program,
    built_in_operations,
    map_leaves,
)

P = ParamSpec("P")
Named = TypeVar("Named", bound=Callable[..., object])

public_names: dict[str, object] = {}


class Operation(Calling, OperationBase, Generic[P]):
    """An operation: call it, `validate` it, or `configure` a `Kernel` of it."""

    __name__: str
    __qualname__: str

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **options: P.kwargs) -> Any: ...

    def __init__(self, function: Callable[P, object]) -> None:
        OperationBase.__init__(self, function)
        functools.update_wrapper(self, function, updated=())
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self.__qualname__ = getattr(function, "__qualname__", self.__name__)

    def validate(self, *args: P.args, **options: P.kwargs) -> Any:
        """Check a call without touching memory, and return the `TensorInfo` of each result.

        A `TensorInfo` may stand for any array.
        """
        results = self._validate(args, options)
        return map_leaves(lambda result: TensorInfo(result.shape, result.dtype), results)

    def configure(self, *args: P.args, **options: P.kwargs) -> Any:
        """A `Kernel` that is configured with these arguments; for device arrays, a `CLKernel`."""
        kernel = Kernel(self)
        kernel.configure(*args, **options)
        return kernel if kernel._on_device is None else kernel._on_device.wrap(kernel)

    def __repr__(self) -> str:
        return f"<operation {self.__name__}>"

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """Makes `help` take it for a function, and show its signature."""
        return self

    @property
    def __signature__(self) -> inspect.Signature:
        """Without the annotations, which describe tensors and not the caller's arrays."""
        parameters = self._signature.parameters.values()
        return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    def __reduce__(self) -> str | tuple[Any, ...]:
        return self.__qualname__

    @fork_safe_cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._function)

    def _positional_names(self, count: int) -> tuple[str, ...]:
        """The names of the positional parameters, with enough for `count` arguments if it can."""
        names: list[str] = []
        for name, parameter in self._signature.parameters.items():
            if parameter.kind == parameter.VAR_POSITIONAL:
                names += [f"{name}[{index}]" for index in range(count - len(names))]
            elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                names.append(name)
        return tuple(names)

    def _add_usage(self, error: TypeError, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        try:
            self._signature.bind(*args, **options)
        except TypeError:
            error.add_note(f"usage: {self.__name__}{self.__signature__}")

    def _describe(self, program: Program) -> str:
        return describe(program)


def public(value: Named) -> Named:
    """Export a class or a function of `_ops` from the package."""
    public_names[value.__name__] = value
    return value


def operation(definition: Callable[P, object]) -> Operation[P]:
    """Make a built-in operation, and export it."""
    made = Operation(definition)
    made.__module__ = "pycompute"  # where pickles will look for it
    built_in_operations[made.__name__] = made
    return public(made)


def operations() -> dict[str, Operation[...]]:
    """Name to operation, for all that are built in."""
    return dict(sorted(built_in_operations.items()))
