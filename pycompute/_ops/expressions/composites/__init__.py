"""NumPy's functions and methods that come down to other steps on traced arrays.

Each has NumPy's own parameters. One that returns None, or raises as it would for a mistake, leaves
the call to NumPy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pycompute._pycompute import numpy_functions, step_now

Composite = Callable[..., Any]


def composite(*names: str) -> Callable[[Composite], Composite]:
    def register(function: Composite) -> Composite:
        numpy_functions.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


def number_now(name: str, *args: Any) -> Any:
    """The one element that a step gives, in a call. That waits for a device."""
    result = step_now(name, *args)
    return (result if isinstance(result, np.ndarray) else result.get())[()]
