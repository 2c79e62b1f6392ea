"""What every operation promises on a device, checked from its entry in cases/."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pyopencl.array import Array

import pycompute as pc
from cases import CASES
from support.arrays import (
    arrays_in,
    assert_identical,
    backwards,
    every_other,
    fortran,
    map_arrays,
    margins_intact,
    padded,
    scribbled,
    upside_down,
)
from support.calls import uneven_tiling, whole_result
from support.device import THOROUGH, moving_matrices, sample, to_device, to_host
from support.effort import LARGE, SIZES

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
USUAL = (37, 150)


def result_of(case, call, layout=np.copy):
    kernel = call(moving_matrices(case.operation.configure), lambda array: to_device(layout(array)))
    kernel.run()
    return to_host(kernel.out)


def blank(expected, layout=np.copy):
    return map_arrays(lambda array: to_device(layout(scribbled(array))), expected)


def integers(result):
    return [each for each in arrays_in(result) if each.dtype.kind in "iub"]


def check_against_the_cpu(case, call):
    result, on_cpu = result_of(case, call), whole_result(case, call)
    assert_identical(integers(result), integers(on_cpu), call)
    rows = [slice(len(each)) if each.ndim else ... for each in arrays_in(call(case.operation))]
    valid = [each[part] for each, part in zip(arrays_in(result), rows, strict=True)]
    call.check(valid, call(case.reference))
    return result


@each_case
@pytest.mark.parametrize("size", SIZES if THOROUGH else [USUAL], ids=str)
def test_matches_the_reference_with_the_cpus_integers(case, size):
    for call in sample(case.at(*size)):
        check_against_the_cpu(case, call)


@each_case
def test_rows_may_lie_anywhere_and_any_tiling_gives_the_bytes_of_one_run(case):
    rng = np.random.default_rng(0)
    for call in sample(case.at(*USUAL)):
        expected = check_against_the_cpu(case, call)
        for layout in (padded, upside_down):
            out = blank(expected, padded)
            kernel = call(
                moving_matrices(case.operation.configure),
                lambda a, f=layout: to_device(f(a)),
                out=out,
            )
            first, *others = uneven_tiling(kernel.window(), rng)
            kernel.run(first)
            written = scribbled(arrays_in(expected)[0])
            written[first.slices] = arrays_in(expected)[0][first.slices]
            assert_identical(arrays_in(to_host(out))[0], written, (call, first))
            with ThreadPoolExecutor(3) as threads:
                list(threads.map(kernel.run, others))
            assert_identical(to_host(out), expected, call)
            assert all(margins_intact(each) for each in arrays_in(to_host(out)) if each.ndim), call


@each_case
def test_calls_constants_and_bind_give_the_same_bytes(case):
    for call in sample(case.at(*USUAL))[:4]:
        expected = result_of(case, call)
        assert_identical(to_host(call(moving_matrices(case.operation), to_device)), expected, call)

        kernel = call(
            moving_matrices(case.operation.configure), lambda array: to_device(np.zeros_like(array))
        )
        kernel.run()
        args, options = map_arrays(to_device, (call.args, call.options))
        given = dict(zip(case.operation._positional_names(len(args)), args, strict=False)) | options
        out = blank(expected)
        kernel.bind(
            **{name: each for name, each in given.items() if arrays_in(each, Array)}, out=out
        )
        kernel.run()
        assert_identical(to_host(out), expected, call)
        if THOROUGH:
            result = call(
                moving_matrices(case.operation), lambda array: pc.constant(to_device(array))
            )
            assert_identical(to_host(result), expected, call)


ANY_CASES = CASES if THOROUGH else {name: CASES[name] for name in ("blend", "convert")}


@pytest.mark.parametrize("case", ANY_CASES.values(), ids=ANY_CASES.keys())
@pytest.mark.parametrize("layout", [every_other, backwards, fortran])
def test_a_call_takes_any_strides(case, layout):
    for call in case.at(*USUAL)[:2]:
        expected = result_of(case, call)
        out = blank(expected, layout)
        call(moving_matrices(case.operation), lambda array: to_device(layout(array)), out=out)
        if call.reads_transposed and layout is fortran:
            call.check(to_host(out), call(case.reference))
        else:
            assert_identical(to_host(out), expected, call)


@pytest.mark.parametrize("case", ANY_CASES.values(), ids=ANY_CASES.keys())
def test_large_arrays(case):
    calls = case.at(*LARGE)
    for call in sample(calls[:: -(-len(calls) // 6)]):
        check_against_the_cpu(case, call)
