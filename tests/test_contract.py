"""What every operation promises, checked from its entry in cases/."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import pycompute as pc
from cases import CASES
from support import digests
from support.arrays import (
    CALL_LAYOUTS,
    KERNEL_LAYOUTS,
    arrays_in,
    assert_identical,
    beside_guard_page,
    first_slice,
    fortran,
    map_arrays,
    margins_intact,
    padded,
    scribbled,
)
from support.calls import uneven_tiling, whole_result
from support.effort import EMULATED, ISAS, LARGE, SIZES, WIDTHS

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())


def some(calls, count, turn=0):
    """A few of the calls; other turns take other ones."""
    step = max(len(calls) // (-(-count // 3) if EMULATED else count), 1)
    return calls[turn % step :: step]


def test_every_operation_has_a_case():
    assert set(pc.operations()) <= set(CASES)
    assert all(getattr(pc, name) is op and op.__doc__ for name, op in pc.operations().items())


@each_case
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_matches_the_reference_with_the_same_integers_on_every_isa(case, size):
    for call in case.at(*size):
        expected = call(case.reference)
        integers = []
        for isa in ISAS:
            pc.set_isa(isa)
            result = call(case.operation)
            call.check(result, expected)
            integers.append(digests.integers(result))
            assert_identical(integers[-1], integers[0], (isa, call))


@each_case
def test_integer_results_have_their_digests_on_every_isa(case):
    for number, call in enumerate(case.at(*digests.SIZE)):
        for isa in ISAS:
            pc.set_isa(isa)
            digests.check_digest(case, number, call, whole_result(case, call))
            if not digests.path_of(case).exists():
                break  # it has only floats, on any instruction set


@each_case
def test_touches_nothing_outside_its_operands(case):
    for width in WIDTHS:
        for call in some(case.at(1 + width % 9 * (width < 68), width), 2, width):
            blank = map_arrays(scribbled, whole_result(case, call))
            guarded = [
                map_arrays(
                    partial(beside_guard_page, at_end=at_end), (call.args, call.options, blank)
                )
                for at_end in (False, True)
            ]
            # Each vector ISA gets every width; the scalar one shares the 16-byte code.
            for isa in ISAS if width % 5 == 0 else [each for each in ISAS if each != "scalar"]:
                pc.set_isa(isa)
                expected = call(case.operation, out=map_arrays(np.copy, blank))
                for args, options, out in guarded:
                    for target, source in zip(arrays_in(out), arrays_in(blank), strict=True):
                        target[...] = source
                    assert_identical(
                        case.operation(*args, **options, out=out), expected, (isa, call)
                    )


@each_case
@pytest.mark.parametrize("layout", KERNEL_LAYOUTS + CALL_LAYOUTS)
def test_a_call_takes_any_layout(case, layout):
    for call in some(case.at(5, 37), 12):
        expected = whole_result(case, call)
        out = map_arrays(layout, map_arrays(scribbled, expected))
        result = call(case.operation, layout, out=out)
        if call.reads_transposed and layout is fortran:
            call.check(out, call(case.reference))
        else:
            assert_identical(out, expected, call)
        assert all(a is b for a, b in zip(arrays_in(result), arrays_in(out), strict=True))


@each_case
def test_a_broadcast_view_gives_the_result_of_its_copy(case):
    rng = np.random.default_rng(0)

    def broadcast(array):
        return np.broadcast_to(first_slice(array, rng.integers(array.ndim + 1)), array.shape)

    for call in some(case.at(5, 150), 12) * 4:
        views = map_arrays(broadcast, (call.args, call.options))
        args, options = map_arrays(lambda a: np.array(a, order="C"), views)
        try:
            expected = case.operation(*args, **options)
        except np.linalg.LinAlgError:  # equal rows make a matrix singular
            continue
        assert_identical(case.operation(*views[0], **views[1]), expected, call)


@each_case
@pytest.mark.parametrize("size", [(4, 21), (7, 150)], ids=str)
def test_a_kernel_takes_any_row_stride_and_spares_the_margins(case, isa, size):
    for call in some(case.at(*size), 24):
        expected = whole_result(case, call)
        for layout in KERNEL_LAYOUTS:
            out = map_arrays(padded, map_arrays(scribbled, expected))
            call(case.operation.configure, layout, out=out).run()
            assert_identical(out, expected, call)
            assert all(map(margins_intact, arrays_in(out))), call


@each_case
def test_any_tiling_gives_the_bytes_of_one_run(case, isa):
    rng = np.random.default_rng(0)
    with ThreadPoolExecutor(3) as threads:
        for call in some(case.at(65, 67), 16):
            expected = whole_result(case, call)
            kernel = call(case.operation.configure, out=map_arrays(scribbled, expected))
            first, *others = uneven_tiling(kernel.window(), rng)
            if not kernel.is_parallelisable():
                assert not others
                assert kernel.window().split(4) == [kernel.window()]
            kernel.run(first)
            written = scribbled(arrays_in(expected)[0])
            written[first.slices] = arrays_in(expected)[0][first.slices]
            assert_identical(arrays_in(kernel.out)[0], written, (call, first))
            list(threads.map(kernel.run, others))
            assert_identical(kernel.out, expected, call)


@each_case
def test_the_thread_count_changes_no_byte(case):
    for call in some(case.at(*LARGE), 4):
        pc.set_num_threads(1)
        expected = whole_result(case, call)
        call.check(call(case.operation), call(case.reference))
        for threads in (2, 3, 4):
            pc.set_num_threads(threads)
            out = map_arrays(scribbled, expected)
            assert_identical(call(case.operation, out=out), expected, (threads, call))


def info_of(array):
    return pc.TensorInfo(array.shape, array.dtype)


@each_case
def test_validate_predicts_the_result(case):
    for call in case.at(4, 6):
        expected = map_arrays(info_of, call(case.operation.configure).out)
        assert call(case.operation.validate) == expected
        assert call(case.operation.validate, info_of) == expected
        assert call(case.operation.validate, info_of, out=expected) == expected


@each_case
def test_constants_and_buffers_stand_for_arrays(case, isa):
    for call in some(case.at(9, 35), 12):
        expected = call(case.operation)
        assert_identical(call(case.operation, pc.constant), expected, call)
        assert_identical(call(case.operation, memoryview), expected, call)


@each_case
def test_a_kernel_reads_its_arrays_at_each_run_and_binds_others(case):
    for call in some(case.at(6, 19), 12):
        expected = whole_result(case, call)
        args, options = map_arrays(np.zeros_like, (call.args, call.options))
        kernel = case.operation.configure(*args, **options)
        kernel.run()
        old_out, out = kernel.out, map_arrays(scribbled, expected)
        for target, source in zip(
            arrays_in((args, options)), arrays_in((call.args, call.options)), strict=True
        ):
            target[...] = source
        kernel.run()
        assert_identical(old_out, expected, call)

        map_arrays(lambda array: array.fill(0), (args, options))
        names = case.operation._positional_names(len(args))
        given = dict(zip(names, call.args, strict=False)) | call.options
        kernel.bind(**{name: value for name, value in given.items() if arrays_in(value)}, out=out)
        kernel.run()
        assert_identical(out, expected, call)


def read_only(array):
    array.flags.writeable = False
    return array


@each_case
@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda array: scribbled(np.empty((*array.shape, 5), array.dtype)), ValueError),
        (
            lambda array: scribbled(
                np.empty(array.shape, np.complex64 if array.dtype == "f2" else np.float16)
            ),
            TypeError,
        ),
        (read_only, ValueError),
    ],
    ids=["shape", "dtype", "read-only"],
)
def test_a_wrong_out_is_refused_with_nothing_written(case, spoil, error):
    for call in some(case.at(4, 6), 4):
        out = map_arrays(spoil, map_arrays(scribbled, whole_result(case, call)))
        for attempt in (case.operation, case.operation.configure):
            with pytest.raises(error, match="out"):
                call(attempt, out=out)
        assert_identical(out, map_arrays(scribbled, out))


@each_case
def test_an_out_that_overlaps_an_input_is_refused(case):
    call = case.at(8, 8)[0]
    source, *_ = arrays_in(call.args)
    out = map_arrays(scribbled, whole_result(case, call))
    first, *_ = arrays_in(out)
    memory = np.zeros(source.nbytes + first.nbytes + 8, np.uint8)

    def moved(array):
        if array is not source and array is not first:
            return array
        start = 8 * (array is first)
        return memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)

    with pytest.raises(ValueError, match="overlaps"):
        call(case.operation, moved, out=map_arrays(moved, out))
    assert not memory.any()


@pytest.mark.parametrize("operation", pc.operations().values(), ids=pc.operations().keys())
def test_operations_pickle(operation):
    assert pickle.loads(pickle.dumps(operation)) is operation
