"""What must hold for any arguments at all: a clear refusal, or one result by every route."""

import dis
import inspect
import math
import re

import numpy as np

import pycompute as pc
from pycompute._graph.pipeline import Pipeline
from stress import mutations
from stress.mutations import pick, placed, untouched, wild_integer
from stress.watch import note, progress
from support.arrays import arrays_in, assert_identical, map_arrays, scribbled
from support.calls import uneven_tiling

REFUSALS = (TypeError, ValueError, MemoryError)  # LinAlgError is a ValueError
DECIDED_BY_FLOATS = {
    "lu",
    "cholesky",
    "solve",
    "inv",
    "lstsq",
    "eigh",
    "svd",
    "harris_corners",
    "hog_detect",
    "optical_flow",
}
MOST_NANOSECONDS = 2e7  # by the plan's own estimate; longer work is only run in part
MOST_BYTES = 16 << 20


def attempt(function, /, *args, **options):
    """The result or the refusal. An error that no `raise` of ours worded is an accident."""
    try:
        return function(*args, **options)
    except REFUSALS as error:
        place = error.__traceback__
        while place.tb_next:
            place = place.tb_next
        code = place.tb_frame.f_code
        ours = code.co_filename.endswith(".pyx") or (
            place.tb_frame.f_globals["__name__"].startswith("pycompute")
            and code.co_code[place.tb_lasti] == dis.opmap["RAISE_VARARGS"]
        )
        if not (ours or isinstance(error, MemoryError)):
            raise
        return error.with_traceback(None)


def refused(result):
    return isinstance(result, Exception)


def contents(value):
    return [each.tobytes() for each in arrays_in(value)]


def apply(method, operation, arguments, **extra):
    """Pass by position what can be, as users do."""
    named, args = dict(arguments), []
    for name, parameter in inspect.signature(operation).parameters.items():
        if parameter.kind != parameter.POSITIONAL_OR_KEYWORD or name not in named:
            break
        args.append(named.pop(name))
    return attempt(method, *args, **named, **extra)


class Onlooker:
    """Lets a recording go its way."""

    def expansion_of(self, operation):
        return None

    def mark(self, position):
        return None

    def note_step(self, operation, args, options):
        pass


def plan_of(operation, arguments):
    """The nodes of a call, found without memory for their results."""
    recorded = attempt(Pipeline(operation)._record, Onlooker(), (), arguments)
    return recorded if refused(recorded) else [node for step in recorded[2] for node in step[2]]


def nanoseconds(plan):
    return sum(node.cost for node in plan)


def is_affordable(plan):
    tensors = {read.tensor for node in plan for read in node.reads}
    tensors |= {tensor for node in plan for tensor in node.outputs}
    return (
        nanoseconds(plan) < MOST_NANOSECONDS and sum(each.nbytes for each in tensors) < MOST_BYTES
    )


def shuffle_settings(rng):
    pc.set_isa(pick(rng, pc.available_isas()))
    pc.set_num_threads(pick(rng, [1, 1, 2, 3, 7]))


def blank(rng, infos):
    """Outputs in any layout. Their bytes vary, so one that stays unwritten is noticed."""

    def make(info):
        array = np.empty(info.shape, info.dtype)
        array.reshape(-1).view(np.uint8)[...] = rng.integers(2 if info.dtype == bool else 256)
        return placed(rng, array)

    return map_arrays(make, infos, pc.TensorInfo)


def native(result):
    return map_arrays(lambda each: each.astype(each.dtype.newbyteorder("=")), result)


def _has_axes(value):
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _refuses_a_0d_scale(result, arguments):
    """A kernel reads one at each run, so only a call can refuse its value."""
    has_one = any(isinstance(each, np.ndarray) and not each.ndim for each in arguments.values())
    return has_one and refused(result) and "must be finite and not 0" in str(result)


def check(rng, operation, arguments, *, across_isas=True):
    """Returns the result, with lists at their full capacity, or None if there is none."""
    note(operation, arguments)
    progress["calls"] += 1
    infos, plan = apply(operation.validate, operation, arguments), plan_of(operation, arguments)
    if not refused(plan) and not is_affordable(plan):
        return None if refused(infos) else _check_corners(operation, arguments, infos, plan)
    if refused(plan) and any(each.nbytes > MOST_BYTES for each in arrays_in(arguments)):
        return None
    before = contents(arguments)
    result = apply(operation, operation, arguments)
    if refused(result) or refused(infos):
        by_values = isinstance(result, np.linalg.LinAlgError | MemoryError)
        has_list = "needs a fixed capacity" in str(infos) or "the whole of a list" in str(infos)
        # In a call, a step's 0-d result has its value, and so counts as a number for the next.
        has_numbers = isinstance(operation, Pipeline) and not all(
            map(_has_axes, arguments.values())
        )
        needs_values = refused(infos) and (has_list or has_numbers)
        assert by_values or needs_values or type(infos) is type(result), (infos, result)
        by_values |= _refuses_a_0d_scale(result, arguments)
        assert refused(apply(operation.configure, operation, arguments)) or by_values
        return None
    out = blank(rng, infos)
    assert not refused(error := apply(operation, operation, arguments, out=out)), error
    expected = native(out)
    for got, whole in zip(arrays_in(result), arrays_in(expected), strict=True):
        assert_identical(got, whole[: len(got)] if got.ndim else whole, "with and without out")

    for _ in range(2):  # the second finds its template
        again = apply(operation, operation, arguments, out=blank(rng, infos))
        assert_identical(again, expected, "repeated")
    pc.set_num_threads(pick(rng, [1, 2, 3, 7]))
    _check_kernel(rng, operation, arguments, infos, expected)
    pick(rng, [_check_wrong_out, _check_in_place])(rng, operation, arguments, expected)
    if across_isas and operation.__name__ not in DECIDED_BY_FLOATS:
        _check_plain_copies(rng, operation, arguments, result)
    assert contents(arguments) == before, "an input was written"
    return expected


def _is_tame(value):
    if isinstance(value, tuple | list):
        return all(map(_is_tame, value))
    array = np.asarray(value)
    return array.dtype.kind != "f" or np.all((array == 0) | (abs(np.log10(abs(array))) < 6))


def _check_plain_copies(rng, operation, arguments, result):
    """On any ISA, integers are the same. Floats are near, unless inputs can amplify rounding."""
    own, copies = pc.isa(), map_arrays(lambda each: np.array(each, order="C"), arguments)
    pc.set_isa(pick(rng, pc.available_isas()))
    other, context = apply(operation, operation, copies), (own, pc.isa())
    pc.set_isa(own)
    is_stable = not re.search("solve|sp|phase|det$|inv$|qr|lstsq", operation.__name__)
    for got, wanted in zip(arrays_in(other), arrays_in(result), strict=True):
        if got.dtype.kind in "iub":
            assert_identical(got, wanted, context)
        elif is_stable and np.isfinite(wanted).all() and _is_tame(list(arguments.values())):
            slack = 0.01 * abs(wanted).max(initial=1)
            np.testing.assert_allclose(got, wanted, atol=slack, err_msg=str(context))


def _check_wrong_out(rng, operation, arguments, expected):
    spoilt = {"out": map_arrays(scribbled, expected)}
    pick(rng, [mutations.one_shape, mutations.dtypes, mutations.layouts])(rng, spoilt, None)
    before = contents(spoilt)
    if refused(apply(operation, operation, arguments, **spoilt)):
        assert contents(spoilt) == before, "a refused call wrote"


def _check_in_place(rng, operation, arguments, expected):
    first, *_ = arrays_in(expected)
    alike = [
        name
        for name, each in arguments.items()
        if isinstance(each, np.ndarray)
        and (each.shape, each.dtype) == (first.shape, first.dtype)
        and each.flags.c_contiguous
    ]
    if alike:
        name = pick(rng, alike)
        shared = mutations.guarded(rng, arguments[name])
        out = map_arrays(lambda each: shared if each is first else scribbled(each), expected)
        if refused(apply(operation, operation, arguments | {name: shared}, out=out)):
            assert_identical(shared, arguments[name], "a refused call wrote")
        else:
            assert_identical(out, expected, f"in place of {name}")


def wild_window(rng, window):
    def bounds(length):
        return sorted(pick(rng, [0, length, abs(wild_integer(rng))]) for _ in range(2))

    return attempt(pc.Window, *map(bounds, window.shape[: pick(rng, [None, None, None, -1])]))


def _check_kernel(rng, operation, arguments, infos, expected):
    out = blank(rng, infos)
    before = contents(out)
    kernel = apply(operation.configure, operation, arguments, out=out)
    if refused(kernel):
        assert "never copies" in str(kernel), kernel
        assert contents(out) == before, "a refused configure wrote"
        return
    if refused(attempt(kernel.run, wild_window(rng, kernel.window()))):
        assert contents(out) == before, "a refused run wrote"
    whole = kernel.window()
    for window in uneven_tiling(whole, rng) if rng.random() < 0.7 else whole.split(5):
        kernel.run(window)
    assert_identical(out, expected, "in windows")

    others = mutations.mutated(rng, operation, arguments, vigour=0.5)
    changes = {
        name: each
        for name, each in others.items()
        if each is not (old := arguments.get(name)) and (arrays_in(each) or repr(each) != repr(old))
    }
    note(operation, arguments, "then bind", changes)
    out = map_arrays(scribbled, expected)
    if refused(attempt(kernel.bind, **changes, out=out)):
        kernel.run()
        assert_identical(kernel.out, expected, "after a refused bind")
    elif not refused(attempt(kernel.run)):
        fresh = map_arrays(scribbled, expected)
        direct = apply(operation, operation, arguments | changes, out=fresh)
        is_excused = isinstance(direct, MemoryError)  # the kernel holds as much again
        if not is_excused and not _refuses_a_0d_scale(direct, arguments | changes):
            assert_identical(out, direct, "after bind")
    note(operation, arguments)


def _check_corners(operation, arguments, infos, plan):
    """Of work that is too large to do, plan all and run the smallest windows."""
    out = map_arrays(lambda info: untouched(info.shape, info.dtype), infos, pc.TensorInfo)
    kernel = apply(operation.configure, operation, arguments, out=out)
    if refused(kernel):
        return
    whole = kernel.window()
    if 0 in whole.shape or kernel._program.temporary_bytes > MOST_BYTES:
        return
    for at_end in (False, True):
        bounds = []
        for length, step in zip(whole.shape, whole.steps, strict=True):
            start = max((length - 1) // step - 2, 0) * step * at_end
            bounds.append((start, min(start + 3 * step, length)))
        corner = pc.Window(*bounds)
        size = math.prod(corner.shape)
        cost = nanoseconds(plan) * size / math.prod(whole.shape)
        if cost < MOST_NANOSECONDS / 20 and size < MOST_BYTES // 16:
            attempt(kernel.run, corner)
