"""NumPy's own functions on a device. Many share each kernel, since building one takes long."""

from unittest import mock

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.array import Array
from scipy import special

import pycompute as pc
from pycompute._backends.opencl.lowering.source import source_of
from pycompute._backends.opencl.runtime.device import device_of
from pycompute.cl import GPUTarget
from support.device import queue, sample, to_device, to_host
from support.mock_device import CPU, mock_device
from support.numpy_oracle import DTYPES, assert_same, edge_values, random_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TARGETS = sample([GPUTarget.CPU, GPUTarget.NVIDIA])
ARITHMETIC = [
    "add",
    "subtract",
    "multiply",
    "floor_divide",
    "remainder",
    "minimum",
    "maximum",
    "less",
    "less_equal",
    "equal",
    "not_equal",
    "negative",
    "absolute",
    "sign",
]
OF_KIND = {
    "b": ["add", "multiply", "less", "less_equal", "equal", "bitwise_xor", "invert", "logical_not"],
    "i": [
        *ARITHMETIC,
        *["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift", "invert"],
    ],
    "f": [*ARITHMETIC, *["divide", "sqrt", "floor", "ceil", "rint", "trunc", "isnan", "isinf"]],
}


def device():
    return device_of(queue().context, queue())


def dtypes(quick):
    return sample(DTYPES, quick=list(map(np.dtype, quick.split())))


def run(function, *arrays):
    return to_host(pc.pipeline(function)(*map(to_device, arrays)))


def check(function, *arrays, **options):
    for k, pair in enumerate(zip(run(function, *arrays), function(*arrays), strict=True)):
        assert_same(pair[0], np.asarray(pair[1]), context=f"result {k}", **options)


def pairs_of(dtype):
    """All pairs of edge values, and some ordinary ones."""
    edges, rng = edge_values(dtype), np.random.default_rng(0)
    return [
        np.concatenate([each.ravel(), random_values(rng, 1001, dtype)])
        for each in np.meshgrid(edges, edges)
    ]


@pytest.mark.parametrize("dtype", dtypes("i4 f4"), ids=str)
def test_exact_functions(dtype):
    ufuncs = [getattr(np, name) for name in OF_KIND[dtype.kind.replace("u", "i")]]

    def function(a, b):
        return [ufunc(*(a, b)[: ufunc.nin]) for ufunc in ufuncs]

    arrays = pairs_of(dtype)
    for ufunc, *pair in zip(ufuncs, run(function, *arrays), function(*arrays), strict=True):
        is_signed = ufunc not in (np.minimum, np.maximum)  # which depends on NumPy's loop
        assert_same(*pair, zeros_have_signs=is_signed, context=ufunc.__name__)


@pytest.mark.parametrize("source", dtypes("f4"), ids=str)
def test_casts_equal_those_of_the_cpu(source):
    """Also of floats that do not fit, which NumPy leaves undefined."""
    targets, x = DTYPES, edge_values(source)
    if source.kind == "f":
        large = np.outer([-1.5, -1, 0.75, 1, 1.5], 2.0 ** np.array([7, 15, 31, 32, 63, 64]))
        x = np.concatenate([x, large.ravel().astype(source)])
    on_cpu = pc.pipeline(lambda x: [x.astype(each) for each in targets]).configure(x)
    on_cpu.run()
    ours = run(lambda x: [x.astype(each) for each in targets], x)
    for target, *pair in zip(targets, ours, on_cpu.out, strict=True):
        assert_same(*pair, context=str(target))


def test_halves_truth_and_steps_that_are_each_rounded():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).repeat(4)
    steps = np.resize(np.array([0, 0xFFF, 0x1000, 0x1001], np.uint32), halves.size)
    floats = (halves.astype("f4").view(np.uint32) + steps).view(np.float32)
    flags = np.resize(np.array([0, 1, 2, 255, 0], np.uint8), halves.size).view(bool)
    check(
        lambda h, f, b: (h.astype("f4"), f.astype("f2"), np.where(b, h, 2), b * 3, f * 1.1 - f),
        halves,
        floats,
        flags,
    )


TRANSCENDENTALS = [
    *(np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p, np.sin, np.cos, np.tanh),
    *(np.arctan, np.arctan2, np.hypot, np.power, special.erf, special.expit),
]


@pytest.mark.parametrize("dtype", sample(map(np.dtype, ["f4", "f8"])), ids=str)
def test_transcendentals_are_within_four_units(dtype):
    rng, count = np.random.default_rng(1), 20_000
    a, b = (
        np.concatenate(
            [
                edges,
                rng.normal(0, 4, count),
                np.frombuffer(rng.bytes(count * dtype.itemsize), dtype),
            ],
            dtype=dtype,
        )
        for edges in pairs_of(dtype)
    )
    a, b = (np.where(np.isnan(each), np.nan, each) for each in (a, b))  # none may signal
    results = run(lambda a, b: [f(*(a, b)[: f.nin]) for f in TRANSCENDENTALS], a, b)
    errors = {}
    for f, ours in zip(TRANSCENDENTALS, results, strict=True):
        wide = np.float64 if f is special.erf else np.longdouble
        exact = f(*[each.astype(wide) for each in (a, b)[: f.nin]])
        rounded = exact.astype(dtype)
        is_special = ~np.isfinite(rounded) | (exact == 0)
        assert_same(ours[is_special], rounded[is_special], context=f.__name__)
        units = abs(ours - exact) / abs(np.spacing(rounded))
        if f is special.expit:  # which SciPy too flushes to zero
            is_special |= rounded < np.finfo(dtype).tiny
        errors[f.__name__] = round(float(units[~is_special].max()), 2)
    assert all(each <= 4 for each in errors.values()), errors


def in_windows(function, arrays, target):
    """The results of one run, which must also be those of several."""
    with mock.patch.object(device(), "target", target):
        whole, parts = (pc.pipeline(function).configure(*map(to_device, arrays)) for _ in range(2))
        whole.run()
        for window in parts.window().split(3) if parts.is_parallelisable() else [None]:
            parts.run(window)
    for pair in zip(to_host(whole.out), to_host(parts.out), strict=True):
        assert_same(*pair)
    return to_host(whole.out)


LAYOUTS = {
    "channels": ((9, 37, 4), (9, 37, 3), lambda a, b: (a[..., :3] * b + a[..., 3:],)),
    "planes": ((9, 32, 3), (9, 32, 2), lambda a, b: (a[..., 2] - b[..., 0] * a[..., 0],)),
    "reversed": ((9, 32, 3), (9, 32, 1), lambda a, b: (a[..., ::-1] * b,)),
    "shifted": ((9, 70), (9, 1), lambda a, b: (a[1:, 1:] - a[:-1, :-1], a[1:, 1:] > b[1:])),
    "turned": ((40, 36), (18,), lambda a, b: (a.T[::-2] // b[:, None],)),
    "many axes": ((3, 1, 4, 1, 2, 5), (2, 1, 3, 1, 5), lambda a, b: (a ^ b,)),
    "no axes": ((), (), lambda a, b: (a * b,)),
    "empty": ((0, 5), (5,), lambda a, b: (a * b,)),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", sample(LAYOUTS, quick=["channels", "shifted", "empty"]))
def test_views_broadcasts_and_windows(name, target):
    *shapes, function = LAYOUTS[name]
    rng = np.random.default_rng(2)
    arrays = [np.array(rng.integers(0, 256, shape, np.uint8)) for shape in shapes]
    for ours, theirs in zip(in_windows(function, arrays, target), function(*arrays), strict=True):
        assert_same(ours, np.asarray(theirs))


def test_more_arrays_and_numbers_than_a_kernel_has_room_for():
    arrays = list(np.random.default_rng(3).integers(0, 99, (16, 2, 3, 9), np.int32)[:, :, ::2, 2:])
    check(lambda *arrays: [each * k + arrays[0] for k, each in enumerate(arrays[1:], 2)], *arrays)


def test_an_output_may_be_strided_or_an_input():
    x = np.arange(101, dtype=np.int16)
    function, given = pc.pipeline(lambda x: x * x - 3), to_device(x)
    out = to_device(np.zeros(202, np.int16)[::2])
    function(given, out=out)
    function(given, out=given)
    assert_same(to_host(out), x * x - 3)
    assert_same(to_host(given), x * x - 3)
    assert not np.frombuffer(to_host(out).base, np.int16)[1::2].any()


# Short and long runs, kept and reduced, in one segment and in many.
CUTS = [
    ((70_001,), None),
    ((700, 3), 0),
    ((700, 3), 1),
    ((37, 601), 0),
    ((7, 20_001), -1),
    ((5, 1, 49), 1),
    ((9, 30, 7), None),
    ((20, 6, 50), (0, 2)),
]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("shape", "axis"), sample(CUTS, quick=CUTS[:2]), ids=str)
def test_sums_along_any_axes(shape, axis, target):
    x = np.random.default_rng(4).uniform(1, 99, shape).astype("f4")

    def function(x):
        return ((x[::-1] * x).sum(axis, keepdims=len(shape) == 3),)

    (ours,), (exact,) = in_windows(function, [x], target), function(x.astype("f8"))
    assert (ours.dtype, ours.shape) == (x.dtype, exact.shape)
    np.testing.assert_allclose(ours, exact, 5e-7)


EXACT_REDUCTIONS = [
    ("argmax", "f4", (9, 30, 17), None),
    ("argmin", "i8", (700, 5), 0),
    ("min", "f8", (37, 601), 1),
    ("max", "i1", (37, 601), 0),
    ("min", "u8", (300, 3), 1),
    ("max", "f2", (300, 3), 1),
    ("min", "?", (300, 3), 1),
    ("any", "?", (300, 3), 1),
    ("all", "i2", (300, 3), 1),
    ("count_nonzero", "f4", (20, 6, 50), (0, 2)),
    ("sum", "u1", (70_001,), None),
]


@pytest.mark.parametrize(("name", "dtype", "shape", "axis"), sample(EXACT_REDUCTIONS), ids=str)
def test_exact_reductions(name, dtype, shape, axis):
    x = random_values(np.random.default_rng(5), shape, np.dtype(dtype))
    check(lambda x: [getattr(np, name)(x[::-1], axis)], x, zeros_have_signs=False)


def test_steps_around_a_reduction_and_beside_an_operation():
    def function(x):
        y = pc.add(x, x)
        return y - y.mean(1, keepdims=True)

    x = np.random.default_rng(6).integers(0, 99, (11, 64)).astype("f4")
    assert_same(run(function, x), function(x))


def sources_for(function, *args, facts=CPU):
    with mock_device(facts) as paper:
        pc.pipeline(function).configure(*args)
    return [source_of(file, defines) for file, _, defines in paper.requests]


def test_a_kernel_depends_on_no_number_or_length():
    sources = [
        sources_for(lambda x, n: (x * n + 7).sum(), to_device(np.ones(length, "f4")), number)
        for length, number in [(100_000, 0.3), (1_234_567, 12345.0)]
    ]
    assert sources[0] == sources[1]
    assert len(sources[0]) == 2

    x, function = np.arange(50, dtype=np.float32), pc.pipeline(lambda x, n: x * n + 7)
    for number in 0.3, -2.0, np.inf:
        assert_same(to_host(function(to_device(x), number)), x * number + 7)


def test_a_device_without_float64_refuses_it_also_on_the_way():
    x, facts = to_device(np.ones(8, np.int32)), CPU | {"extensions": ""}
    assert sources_for(lambda x: x.astype("f4") / 3, x, facts=facts)
    with pytest.raises(TypeError, match="needs float64"):
        sources_for(lambda x: x / 3 > 1, x, facts=facts)


def test_a_device_that_divides_roughly_does_so_in_float64():
    a, b = pairs_of(np.dtype("f4"))
    with mock.patch.object(device(), "rounds_division", False):
        check(lambda a, b: (a / b, np.sqrt(a)), a, b)
    rough = CPU | {"extensions": "", "single_fp_config": 0}
    with pytest.raises(TypeError, match="needs float64"):
        sources_for(lambda a: a / 3, to_device(a), facts=rough)


def test_a_device_that_flushes_subnormals_refuses_such_a_number():
    x = to_device(np.ones(8, np.float32))
    with pytest.raises(ValueError, match="flushes"):
        sources_for(lambda x: x * 1e-40, x, facts=CPU | {"single_fp_config": 0})


WRITES = [
    "x += y * 2; y -= x; x[2:] *= 3",
    "x[1:] += x[:-1]; x[::-1] = x; y[:-1] = y[1:] * 2",
    "old = x + 1; first = x[0]; x[...] = 7; y[1] = first[3]; return old",
    "x[x > 3] = 0; np.add(x, 1, out=y)",
    "x[1:].reshape(-1)[::5] = 9; x[:, 1:].reshape(-1)[:] = 0; x.T[0] = y[:, 2]",
    "element = kept = x[1, 2]; x[1, 2] += 5; element += 1; return element * 10 + kept",
    "x[:0] += 1; x[0] = 2.7",
    "wide = np.broadcast_to(x[0], x.shape); x += 1; y += wide; return wide.reshape(-1) * 2",
    "x += 1; np.add(x, x, out=y[::-1]); x *= 2; y[::-1] = 5; x += y[::-1]; y -= x",
    "x += 1; x[1] = 3; x += 1; x[:] = x; x += 1; z = x.reshape(-1); x += 1; return z * 2",
    "old = x[1:]; x *= 2; first = x[0, 1]; y += x; z = old + first; x -= y; y *= 3; return z",
    "y.view('u4')[1:] = (-x).view('u4')[1:] >> 1; x += np.broadcast_to(y[0], x.shape)",
]


@pytest.mark.parametrize("statements", sample(WRITES, quick=WRITES[:2]))
def test_writes_follow_numpys_order(statements):
    scope = {"np": np}
    exec(f"def function(x, y): {statements}", scope)
    for second in (lambda a: a[1]), (lambda a: a[0]):
        theirs = np.arange(2 * 6 * 20, dtype=np.int32).reshape(2, 6, 20)
        given = to_device(theirs)
        result = to_host(pc.pipeline(scope["function"])(given[0], second(given)))
        assert np.array_equal(result, scope["function"](theirs[0], second(theirs)))
        assert_same(to_host(given), theirs)


def test_an_outer_array_is_written_as_an_out_and_explain_writes_nothing():
    values = np.arange(50, dtype=np.int32)
    x, outer = to_device(values), to_device(values)
    pc.pipeline(lambda x: np.add(x, 1, out=x)).explain(x)
    pc.pipeline(lambda x: np.add(x, 1, out=outer))(x)
    assert_same(to_host(x), values)
    assert_same(to_host(outer), values + 1)


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")  # of its own `+=`
@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("outer += x * 2", TypeError),  # which is pyopencl's operator
        ("outer[:] = x * 2", TypeError),
        ("x[[1, 2]] = 0", TypeError),
        ("x[:] = np.ones(50)", TypeError),
        ("x += 0.5", TypeError),
        ("x[1:] = x", ValueError),
        ("x[50] = 0", IndexError),
        ("repeated += 1", ValueError),
        ("np.broadcast_to(x, (2, 50))[0] = 1", ValueError),
        ("locked[0] = 1", ValueError),
    ],
)
def test_a_write_that_is_refused_changes_nothing(statement, error):
    values = np.arange(50, dtype=np.int32)
    x, scope = to_device(values), {"np": np, "outer": to_device(values)}
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    locked = Array(queue(), 50, "i4", data=cl.Buffer(queue().context, flags, hostbuf=values))
    repeated = Array(queue(), (2, 50), "i4", data=x.data, strides=(0, 4))
    exec(f"def function(x, repeated, locked, outer=outer): {statement}", scope)
    with pytest.raises(error):
        pc.pipeline(scope["function"])(x, repeated, locked)
    for each in to_host([x, locked, scope["outer"]]):
        assert_same(each, values)


def test_what_is_computed_for_each_pixel_joins_the_loop_over_channels():
    def function(top, bottom):
        alpha = top[..., 3:] / np.float32(255)
        return ((top[..., :3] * alpha + bottom * (1 - alpha)).astype(np.uint8),)

    rng = np.random.default_rng(7)
    arrays = [rng.integers(0, 256, (8, 10, channels), np.uint8) for channels in (4, 3)]
    assert len(sources_for(function, *map(to_device, arrays))) == 1
    check(function, *arrays)


def test_a_result_that_is_yet_to_be_computed_may_be_changed():
    def function(x):
        y = x * 2
        y += 1
        y[y > 30] = 0
        return (y,)

    check(function, np.arange(50, dtype=np.int32))


def test_integers_to_the_powers_in_an_array():
    x = np.arange(-40, 40, dtype=np.int32)
    check(lambda x, y: (x**y, np.int64(-3) ** y), x, x + 40)
    with pytest.raises(ValueError, match="negative"):
        run(lambda x, y: x**y, x, x)


def test_integers_as_indices():
    rng = np.random.default_rng(7)
    table, indices = rng.random((9, 5, 7), np.float32), rng.integers(-5, 5, (6, 70))

    def function(t, i):
        return t[i], np.take(t, i, 2), t[:, 1, ::2][i.T], np.take(t, i[0], 1)

    check(function, table, indices)
    indices[5, 69] = 9
    with pytest.raises(IndexError, match="size 9"):
        run(function, table, indices)
    with pytest.raises(TypeError, match="mode='clip'"):
        pc.pipeline(function).configure(to_device(table), to_device(indices))
    (ours,) = in_windows(lambda t, i: (t.take(i, 1, mode="clip"),), [table, indices], TARGETS[0])
    assert_same(ours, table.take(indices, 1, mode="clip"))
