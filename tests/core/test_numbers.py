"""A number that changes no shape and no code may differ at each call, in every operation."""

import functools
import inspect

import numpy as np
import pytest
from scipy import sparse

import pycompute as pc
from cases import CASES
from pycompute._graph.operation import Operation
from support.arrays import assert_identical

OPERATIONS = pc.operations()
each_operation = pytest.mark.parametrize("name", OPERATIONS)

# What is pinned on purpose, by the name of its parameter.
SHAPES = """
    axes axis bins block channel connectivity dilation grid groups levels max_corners max_detections
    max_locations max_regions output_padding padding shape size stride widths window
"""
PINNED = {*SHAPES.split(), "hog_descriptor.cell"}
TRIES = 4


def watched(name):
    """The operation with nothing cached, and a list that grows whenever its definition runs."""
    definition, runs = OPERATIONS[name]._function, []

    @functools.wraps(definition)
    def counted(*args, **options):
        runs.append(None)
        return definition(*args, **options)

    return Operation(counted), runs


def numbers_in(value, path=()):
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers_in(item, (*path, key))
    elif isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        yield path, value


def replaced(value, path, number):
    if not path:
        return number
    items = dict(value) if isinstance(value, dict) else list(value)
    items[path[0]] = replaced(items[path[0]], path[1:], number)
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


@functools.cache
def places(name):
    """The arguments of one call for each parameter, type of number and dtype of the first input."""
    found = {}
    for call in CASES[name].at(9, 21):
        bound = inspect.signature(OPERATIONS[name]).bind(*call.args, **call.options)
        bound.apply_defaults()
        arguments = {key: value for key, value in bound.arguments.items() if key != "out"}
        dtype = getattr(call.args[0], "dtype", None)
        for path, number in numbers_in(arguments):
            if abs(number) < 2**31 and not {path[0], f"{name}.{path[0]}"} & PINNED:
                found[path, type(number), dtype] = arguments, path, number
    return list(found.values())


def near(number):
    """Numbers of its type on either side, close enough to take the same branches."""
    whole = isinstance(number, int | np.integer)
    step = 1 if whole else (abs(float(number)) or 1) / 8191
    for k in (*range(1, TRIES + 1), *range(-TRIES, 0)):
        value = int(number) + k if whole else float(number) + k * step
        if not isinstance(number, np.integer) or np.array(value).astype(number.dtype) == value:
            yield type(number)(value)


def outcome(function, arguments):
    try:
        return function(**arguments)
    except (TypeError, ValueError) as error:
        return type(error)


def run(operation, **arguments):
    kernel = operation.configure(**arguments)
    kernel.run()
    return kernel.out


def assert_same(actual, expected, context):
    if isinstance(actual, type) or isinstance(expected, type):
        assert actual is expected, context
    assert_identical(actual, expected, context)


@each_operation
def test_a_new_number_gives_the_result_of_a_new_definition(name):
    for arguments, path, number in places(name):
        operation, _ = watched(name)
        for value in (number, *near(number), type(number)(number // 2), type(number)(0), number):
            changed = replaced(arguments, path, value)
            expected = outcome(watched(name)[0], changed)
            assert_same(outcome(operation, changed), expected, (path, value))


@each_operation
def test_a_new_number_needs_no_new_template_or_program(name):
    for arguments, path, number in places(name):
        operation, runs = watched(name)
        programs, refused = [], 0
        for value in near(number):
            kernel = outcome(operation.configure, replaced(arguments, path, value))
            if isinstance(kernel, type):
                refused += 1
            else:
                programs.append(kernel._program)
        # Some numbers, such as a scale of 1 or 2, have a way of their own.
        most = max(len(programs) - 2, 1)
        assert len(runs) - refused <= most, (path, number)
        assert len(set(programs)) <= most, (path, number)


@each_operation
def test_a_numpy_scalar_and_a_0d_array_mean_the_same(name):
    operation = OPERATIONS[name]
    for arguments, path, number in places(name):
        array = np.array(number)
        as_scalar, as_array = (replaced(arguments, path, each) for each in (array[()], array))
        for function in (operation, functools.partial(run, operation)):
            assert_same(outcome(function, as_array), outcome(function, as_scalar), (path, number))


def test_a_matrix_may_be_a_new_list_at_each_call():
    image = np.random.default_rng(0).integers(0, 256, (9, 21), np.uint8)
    operation, runs = watched("warp_affine")
    for shift in (0.5, 1.25, -3.0):
        matrix = [[1, shift / 8, shift], [0, 0.9, 2]]
        expected = pc.warp_affine(image, np.array(matrix), (8, 8))
        assert_identical(operation(image, matrix, (8, 8)), expected)
    assert len(runs) == 1


def test_a_large_matrix_does_not_push_its_own_templates_out():
    line = sparse.diags_array([1.0, 2, 1], offsets=[-1, 0, 1], shape=(600_000,) * 2, format="csr")
    matrix, (spmv, runs) = pc.SparseMatrix.from_scipy(line), watched("spmv")
    x, y = np.ones((2, 600_000))
    for _ in range(3):
        spmv(matrix, x)
        spmv(matrix, x, out=y)
    assert len(runs) == 2


def test_a_flag_may_be_0_or_1():
    x = np.float32([-1])
    angles = [pc.phase(x, x, signed=flag)[0] for flag in (0, 1, False, True)]
    assert angles[0] != angles[1]
    assert angles[:2] == angles[2:]
