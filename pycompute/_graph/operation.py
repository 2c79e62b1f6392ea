"""The wrapper that makes a planner into an operation."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Self

from pycompute._graph.describe import describe
from pycompute._process.forks import fork_safe_cached_property
from pycompute._core.plan import Plan
from pycompute._core.schedule import make_plan, release_captured
from pycompute._graph.tensors import TensorInfo, refuse_unlimited
from pycompute._core.trace import Trace, rebuild, shape_of
from pycompute._pycompute import Kernel, Operand, OperationBase, find_arrays

P = ParamSpec("P")

_built_in: dict[str, "Operation[...]"] = {}

# While it is set, it gets each traced call, as (operation, args, options), in place of the planner.
recorder: ContextVar[Callable[..., object] | None] = ContextVar("recorder", default=None)


class Operation(OperationBase, Generic[P]):
    """An operation: call it, `validate` it, or `configure` a `Kernel` of it."""

    __name__: str
    __qualname__: str

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **options: P.kwargs) -> Any: ...

    def __init__(self, planner: Callable[P, object]) -> None:
        functools.update_wrapper(self, planner, updated=())
        self._planner = planner
        self.__name__ = getattr(planner, "__name__", type(planner).__name__)
        self.__qualname__ = getattr(planner, "__qualname__", self.__name__)

    def validate(self, *args: P.args, **options: P.kwargs) -> Any:
        """Check a call without touching memory, and return the `TensorInfo` of each result.

        A `TensorInfo` may stand for any array.
        """
        out = options.pop("out", None)
        operands = [
            each for value in (*args, *options.values(), out) for each in find_arrays(value)
        ]
        trace = self._trace(args, options, out, operands, validating=True)
        refuse_unlimited(trace.outputs)
        release_captured(trace)
        infos = [TensorInfo(tensor.shape, tensor.dtype) for tensor in trace.outputs]
        return rebuild(shape_of(trace.result), infos)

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
        """Without the annotations, which describe traced arrays and not the caller's."""
        parameters = self._signature.parameters.values()
        return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    def __reduce__(self) -> str | tuple[Any, ...]:
        if getattr(sys.modules.get(self.__module__), self.__qualname__, None) is self:
            return str(self.__qualname__)
        return type(self), (self._planner,)

    @fork_safe_cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._planner)

    @fork_safe_cached_property
    def _positional(self) -> tuple[tuple[str, ...], str | None]:
        spec = inspect.getfullargspec(inspect.unwrap(self._planner))
        return tuple(spec.args), spec.varargs

    def _positional_names(self, count: int) -> tuple[str, ...]:
        """The names of the positional parameters, with enough for `count` arguments if it can."""
        names, rest = self._positional
        if rest is None:
            return names
        return (*names, *(f"{rest}[{index}]" for index in range(count - len(names))))

    def _trace(
        self,
        args: Sequence[object],
        options: dict[str, object],
        out: object,
        operands: Sequence[Operand],
        *,
        validating: bool = False,
    ) -> Trace:
        names = self._positional_names(len(args))
        takes_out = "out" in self._signature.parameters
        try:
            return Trace(
                self._planner,
                names,
                args,
                options,
                out,
                operands,
                takes_out=takes_out,
                validating=validating,
            )
        except TypeError as error:
            if not self._fits_signature(args, options):
                error.add_note(f"usage: {self.__name__}{self.__signature__}")
            raise

    def _fits_signature(self, args: Sequence[object], options: dict[str, object]) -> bool:
        try:
            self._signature.bind(*args, **options)
        except TypeError:
            return False
        return True

    def _plan(
        self,
        args: Sequence[object],
        options: dict[str, object],
        out: object,
        operands: Sequence[Operand],
    ) -> Plan:
        trace = self._trace(args, options, out, operands)
        plan = make_plan(trace)
        release_captured(trace)
        return plan

    def _describe(self, plan: Plan, scratch: int) -> str:
        return describe(plan, scratch)

    def _inline(self, args: Any, options: Any, out: object) -> object:
        """A call on traced arrays adds its passes to the plan that is being made."""
        if out is not None:
            raise TypeError("out cannot be given inside a pipeline; return the result instead")
        record = recorder.get()
        return record(self, args, options) if record else self._planner(*args, **options)


def operation(planner: Callable[P, object]) -> Operation[P]:
    """Make a built-in operation."""
    made = Operation(planner)
    made.__module__ = "pycompute"  # where pickles will look for it
    _built_in[made.__name__] = made
    return made


def operations() -> dict[str, Operation[...]]:
    """Name to operation, for all that are built in."""
    return dict(sorted(_built_in.items()))
