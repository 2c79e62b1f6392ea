"""Letting an operation on one image take a batch of them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from pycompute._graph.tensors import Tensor
from pycompute._pycompute import for_each_item

P = ParamSpec("P")
Result = TypeVar("Result")

IMAGE_AXES = 3


def _like_an_item(out: Any, count: int) -> Any:
    """A definition may look at its outputs' shapes. One that is no such batch is refused later."""
    is_batch = type(out) is Tensor and out.ndim >= IMAGE_AXES and len(out) == count
    return Tensor(out.shape[1:], out.dtype) if is_batch else out


def batched(
    image: str, *, then: Callable[[Any], Any] = lambda result: result, **others: int
) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Repeats a definition for each image, if its first parameter, `image`, is a batch.

    `others` names arguments that may then be batches too, and the axes of their items. `then`
    changes each image's result.
    """
    item_axes = {image: IMAGE_AXES, **others}

    def decorate(definition: Callable[P, Result]) -> Callable[P, Result]:
        parameters = definition.__code__.co_varnames[: definition.__code__.co_argcount]

        @functools.wraps(definition)
        def define(*args: Any, **options: Any) -> Any:
            first = args[0] if args else options.get(image)
            if type(first) is not Tensor or first.ndim != IMAGE_AXES + 1:
                return definition(*args, **options)
            given = dict(zip(parameters, args, strict=False)) | options
            batches = {
                name: value
                for name, axes in item_axes.items()
                if type(value := given.get(name)) is Tensor and value.ndim == axes + 1
            }
            if len({len(batch) for batch in batches.values()}) > 1:
                lengths = ", ".join(f"{name} has {len(batch)}" for name, batch in batches.items())
                raise ValueError(f"batches must have one length; {lengths}")
            bound = inspect.signature(definition).bind(*args, **options)
            if isinstance(out := options.get("out"), tuple | list):
                bound.arguments["out"] = tuple([_like_an_item(each, len(first)) for each in out])

            def for_one(*items: Tensor) -> Any:
                bound.arguments.update(zip(batches, items, strict=True))
                return then(definition(*bound.args, **bound.kwargs))

            return for_each_item(for_one, list(batches.values()))

        return define

    return decorate
