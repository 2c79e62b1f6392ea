"""Element-wise operations give the same bytes in a loop with their neighbours as on their own."""

import numpy as np
import pytest

import pycompute as pc
from support.arrays import assert_identical

FLOATS, INTEGERS = ("float32", "float64"), ("uint8", "uint16", "int16", "int32")


def extremes(dtype):
    """Each pair of a type's awkward values."""
    if dtype in FLOATS:
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 1, 2.5, 7, 1e9, info.max, np.inf]
        values = np.array([np.nan, *sizes, *[-float(each) for each in sizes]], dtype)
    else:
        info = np.iinfo(dtype)
        values = np.array([info.min, info.min + 1, 0, 1, 7, 8, 100, info.max - 1, info.max], dtype)
    return np.meshgrid(values, values)


# Each step, the dtypes for which it becomes terms, and those for which it must not.
STEPS = {
    "add": (pc.add, FLOATS, INTEGERS),
    "subtract from a number": (lambda a, b: pc.subtract(3, a), FLOATS, INTEGERS),
    "wrapped sum": (lambda a, b: pc.add(a, b, overflow="wrap"), INTEGERS, ()),
    "wrapped difference": (lambda a, b: pc.subtract(a, 70000, overflow="wrap"), INTEGERS, ()),
    "wrapped product": (lambda a, b: pc.multiply(a, b, overflow="wrap"), INTEGERS, ()),
    "multiply": (pc.multiply, FLOATS, INTEGERS),
    "by a wide number": (lambda a, b: pc.multiply(a, np.float64(0.1)), FLOATS, INTEGERS),
    "scaled product": (lambda a, b: pc.multiply(a, b, scale=0.25), (), FLOATS + INTEGERS),
    "absdiff": (pc.absdiff, FLOATS, INTEGERS),
    "floor": (lambda a, b: pc.floor(a), FLOATS, ()),
    "l1": (lambda a, b: pc.magnitude(a, b, norm="l1"), ["float32"], ["int16", "int32"]),
    "and": (pc.bitwise_and, INTEGERS, ()),
    "or": (lambda a, b: pc.bitwise_or(a, -2), INTEGERS, ()),
    "xor": (pc.bitwise_xor, INTEGERS, ()),
    "not": (lambda a, b: pc.bitwise_not(a), INTEGERS, ()),
    "threshold": (pc.threshold, FLOATS + INTEGERS, ()),
    "level": (lambda a, b: pc.threshold(a, -0.5), FLOATS + INTEGERS, ()),
    "to float32": (lambda a, b: pc.convert(a, "float32"), FLOATS + INTEGERS, ()),
    "scaled": (
        lambda a, b: pc.convert(a, "float32", scale=0.3),
        ["float32", *INTEGERS],
        ["float64"],
    ),
    "offset": (lambda a, b: pc.convert(a, "float32", offset=0.3), (), FLOATS + INTEGERS),
    "to float64": (
        lambda a, b: pc.convert(a, "float64", scale=3, offset=0.1),
        FLOATS + INTEGERS,
        (),
    ),
    "to int16": (lambda a, b: pc.convert(a, "int16"), ["uint8"], ["uint16", "int32", *FLOATS]),
    "wrapped": (lambda a, b: pc.convert(a, "uint8", overflow="wrap"), INTEGERS, ()),
}


@pytest.mark.parametrize(("step", "merged", "apart"), STEPS.values(), ids=STEPS)
def test_a_step_merges_only_where_terms_give_its_result(isa, step, merged, apart):
    def function(a, b):
        return step(a.copy(), b)

    for dtype in (*merged, *apart):
        a, b = extremes(dtype)
        kernel = pc.pipeline(function).configure(a, b)
        kernel.run()
        assert_identical(kernel.out, step(a, b), dtype)
        assert (len(kernel._program.passes) == 1) == (dtype in merged), dtype


def test_operations_alone_become_one_loop_whose_numbers_may_change():
    def function(a, b, scale, level):
        mixed = pc.subtract(pc.convert(a, "float32", scale=scale), pc.multiply(b, level))
        return pc.threshold(mixed, level)

    a, b = np.arange(2000).astype(np.uint8).reshape(40, 50), np.arange(50, dtype=np.float32)
    pipeline = pc.pipeline(function)
    for numbers in [(0.5, 2.0), (1.0, 3.0), (0.25, 0.5), (1e-50, -1.0), (0.7, 1.5)]:
        assert_identical(pipeline(a, b, *numbers), function(a, b, *numbers))
    assert "(expression)" in pipeline.explain(a, np.ones((40, 50), np.float32), 0.5, 2.0)
