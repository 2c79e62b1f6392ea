"""Views and constants in pipelines on a device."""

import numpy as np
import pytest

import pycompute as pc
from support.arrays import assert_identical
from support.device import sample, to_device, to_host

X = np.random.default_rng(3).integers(0, 100, (24, 40), np.uint8)

VIEWS = {
    "slice": lambda y: y[3:-2:2, 5:],
    "reversal": lambda y: y[::-1, ::-3],
    "index": lambda y: y[None, 7],
    "transpose": lambda y: y.T,
    "reshape": lambda y: y.reshape(8, 120),
    "slice of a reshape": lambda y: y.reshape(12, 2, 40)[:, 1],
}


@pytest.mark.parametrize("name", sample(VIEWS, quick=["slice", "transpose", "reshape"]))
def test_a_view_of_an_argument_and_of_a_result(name):
    view = VIEWS[name]

    def function(x):
        return pc.add(view(pc.add(x, x)), view(x))

    pipeline, x = pc.pipeline(function), to_device(X)
    assert_identical(to_host(pipeline(x)), function(X))
    kernel = pipeline.configure(x)
    for window in kernel.window().split(2) if kernel.is_parallelisable() else [None]:
        kernel.run(window)
    assert_identical(to_host(kernel.out), function(X))
    if name in ("slice", "index", "reshape"):
        assert len(kernel._on_device.recipe().launches) == 2


def test_work_on_constants_is_done_once_for_each_number():
    weights, x = pc.constant(to_device(X)), to_device(X)
    pipeline = pc.pipeline(lambda x, n: pc.add(x, pc.add(weights, n)))
    for n in 3, 4, 3:
        assert_identical(to_host(pipeline(x, n)), X + X + np.uint8(n))
    kernel = pipeline.configure(x, 5)
    kernel.run()
    assert_identical(to_host(kernel.out), X + X + np.uint8(5))
    assert len(kernel._on_device.recipe().launches) == 1


def test_a_view_of_a_constant():
    weights = pc.constant(to_device(X.T.copy()))
    pipeline = pc.pipeline(lambda x: pc.add(x[2:], weights.T[2:]))
    assert_identical(to_host(pipeline(to_device(X))), 2 * X[2:])
