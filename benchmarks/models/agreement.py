"""Whether our results are onnxruntime's."""

from collections.abc import Sequence

import numpy as np

from benchmarks.models.engines import load
from benchmarks.models.making import feed_for, model_file

TOLERANCE = 1e-4  # of the largest output
# Piper amplifies rounding: onnxruntime's results with and without its rewrites are 1.4e-4 apart.
LOOSER = {"piper": 3e-4}
FLOAT_VERSIONS = {"minilm_quantized": "minilm", "resnet50_qdq": "resnet50"}
# One level that is rounded the other way moves all that follows, so two errors only scatter alike.
SCATTER = 1.25


def _distance(results: Sequence[np.ndarray], exact: Sequence[np.ndarray]) -> float:
    return max(float(np.linalg.norm(a - b)) for a, b in zip(results, exact, strict=True))


def check(name: str, results: Sequence[np.ndarray]) -> None:
    """An 8-bit model must be as close to its float version as onnxruntime's result is."""
    path = model_file(name)
    feed = feed_for(path)
    theirs = load("onnxruntime", path, 1)(feed)
    assert [(e.shape, e.dtype) for e in results] == [(e.shape, e.dtype) for e in theirs], name
    if name in FLOAT_VERSIONS:
        exact = load("onnxruntime", model_file(FLOAT_VERSIONS[name]), 1)(feed)
        assert _distance(results, exact) <= SCATTER * _distance(theirs, exact), name
        return
    for got, expected in zip(results, theirs, strict=True):
        assert abs(got - expected).max() <= LOOSER.get(name, TOLERANCE) * abs(expected).max(), name
