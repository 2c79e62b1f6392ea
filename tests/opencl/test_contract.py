"""What every operation promises on a device, checked from its entry in cases/."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pyopencl.array import Array

import pycompute as pc
from cases import CASES
from support import digests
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
from support.calls import check_against_the_cpu, uneven_tiling
from support.device import moving_matrices, sample, to_device, to_host
from support.effort import LARGE, SIZES

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
USUAL = digests.SIZE
# test_paths.py runs those of the other calls that reach new code.
first_and_others = pytest.mark.parametrize(
    "calls", sample([slice(1), slice(1, None)], paths=[]), ids=["first", "others"]
)


def result_of(case, call, layout=np.copy):
    kernel = call(moving_matrices(case.operation.configure), lambda array: to_device(layout(array)))
    kernel.run()
    return to_host(kernel.out)


def blank(expected, layout=np.copy):
    return map_arrays(lambda array: to_device(layout(scribbled(array))), expected)


def checked_result(case, call):
    result = result_of(case, call)
    check_against_the_cpu(case, call, result)
    return result


@each_case
@first_and_others
@pytest.mark.parametrize("size", sample([USUAL, *SIZES], paths=[]), ids=str)
def test_matches_the_reference_with_the_cpus_integers(case, calls, size):
    for number, call in list(enumerate(case.at(*size)))[calls]:
        result = checked_result(case, call)
        if size == digests.SIZE:
            digests.check_digest(case, number, call, result)


@each_case
@first_and_others
def test_rows_may_lie_anywhere_and_any_tiling_gives_the_bytes_of_one_run(case, calls):
    rng = np.random.default_rng(0)
    for call in case.at(*USUAL)[calls]:
        expected = checked_result(case, call)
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
@first_and_others
def test_calls_and_bind_give_the_same_bytes(case, calls):
    for call in case.at(*USUAL)[:4][calls]:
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


some_cases = pytest.mark.parametrize(
    "case",
    sample(CASES.values(), quick=[CASES["blend"], CASES["convert"]], paths=[]),
    ids=CASES.keys(),
)


@some_cases
def test_constants_give_the_same_bytes(case):
    for call in case.at(*USUAL)[:2]:
        result = call(moving_matrices(case.operation), lambda array: pc.constant(to_device(array)))
        assert_identical(to_host(result), result_of(case, call), call)


@some_cases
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


@some_cases
@first_and_others
def test_large_arrays(case, calls):
    every = case.at(*LARGE)
    for call in every[:: -(-len(every) // 6)][calls]:
        checked_result(case, call)
