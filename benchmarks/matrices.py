"""What the dense benchmarks share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.workload import arrays_in


def normal(dtype: str, *shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.dtype(dtype))


def relatively_close(tolerance: float) -> Callable[[Any, Any], bool]:
    """Compares the first results, by the largest difference over the largest value."""

    def agree(ours: Any, theirs: Any) -> bool:
        a, b = next(arrays_in(ours)), next(arrays_in(theirs))
        return bool(abs(a - b.reshape(a.shape)).max() <= tolerance * abs(b).max())

    return agree
