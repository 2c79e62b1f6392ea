"""ONNX's own node cases. Each passes, unless its model is refused when it is loaded."""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from pycompute.onnx import UnsupportedModelError, backend

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {case.name: case for case in collect_testcases(None)}
# Their expected values are one draw of random numbers, which the specification does not fix.
CASES = {name: case for name, case in CASES.items() if not name.startswith("test_bernoulli")}
# These expect NumPy's rounding error of 1.9e-7, beyond their own tolerance, where 0 is exact.
for _name in "test_dft_inverse", "test_dft_inverse_opset19":
    CASES[_name].atol = 1e-6


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return [plain(each) for each in value] if isinstance(value, list) else value


def assert_agrees(got, expected, case):
    if expected is None or isinstance(expected, list):
        assert type(got) is type(expected)
        for ours, theirs in zip(got or (), expected or (), strict=True):
            assert_agrees(ours, theirs, case)
        return
    expected = np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, rtol=case.rtol, atol=case.atol)
    else:
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("name", CASES)
def test_node_case(name):
    case = CASES[name]
    try:
        model = backend.prepare(case.model)
    except UnsupportedModelError as error:
        pytest.skip(str(error))
    for inputs, outputs in case.data_sets:
        for got, expected in zip(model.run(plain(list(inputs))), outputs, strict=True):
            assert_agrees(got, plain(expected), case)
