"""ONNX's own node cases. Each passes, unless its model is refused when it is loaded."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from pycompute.onnx import UnsupportedModelError, backend
from pycompute.onnx._operators.registry import OPERATORS

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {case.name: case for case in collect_testcases(None)}
# Their expected values are one draw of random numbers, which the specification does not fix.
CASES = {name: case for name, case in CASES.items() if not name.startswith("test_bernoulli")}
# These expect NumPy's rounding error of 1.9e-7, beyond their own tolerance, where 0 is exact.
for _name in "test_dft_inverse", "test_dft_inverse_opset19":
    CASES[_name].atol = 1e-6
# This expects each step to be rounded to float16. Two of our values are 0.12% from that.
CASES["test_attention_4d_causal_fp16_expanded"].rtol = 2e-3
MANUAL = (Path(__file__).parents[2] / "docs/onnx.md").read_text("utf-8")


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


def test_the_manual_has_the_count_and_the_unsupported_operators():
    (version, passed, total), listed = (
        re.search(r"In onnx ([\d.]+), ([\d,]+) of the ([\d,]+) ", MANUAL).groups(),
        MANUAL.partition("| Operators |")[2].partition("\n")[0],
    )
    loaded = sum(backend.is_compatible(case.model) for case in CASES.values())
    assert loaded >= int(passed.replace(",", ""))
    if onnx.__version__.startswith(version):
        assert (f"{loaded:,}", f"{len(CASES):,}") == (passed, total)
        standard = {each.name for each in onnx.defs.get_all_schemas() if not each.domain}
        assert set(re.findall(r"`(\w+)`", listed)) == standard - {*OPERATORS, "Identity"}
