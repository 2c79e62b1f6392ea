"""What is fused, what is left to NumPy, and what `explain` says of it."""

import numpy as np
import pytest

import pycompute as pc
from support.numpy_oracle import FUSED_SIZE, assert_same, through_kernel


def ramp(*shape):
    shape = shape or (FUSED_SIZE,)
    return np.linspace(-3, 5, np.prod(shape), dtype=np.float32).reshape(shape)


def loops(function, *args):
    text = pc.pipeline(function).explain(*args)
    return [line for line in text.splitlines() if not line.startswith(" ")]


def test_explain_quotes_the_lines_and_changes_nothing():
    @pc.pipeline
    def spectrum(x):
        x -= 1
        y = x * x + 2
        return abs(np.fft.rfft(y).real) / 2

    x = ramp(2 * FUSED_SIZE)
    first = spectrum._function.__code__.co_firstlineno
    assert spectrum.explain(x).splitlines()[:6] == [
        "One loop (expression) makes float32[32768]",
        f"  spectrum, line {first + 2}: x -= 1",
        "One loop (expression) makes float32[32768]",
        f"  spectrum, line {first + 3}: y = x * x + 2",
        "NumPy did rfft, since it is not fused",
        f"  spectrum, line {first + 4}: return abs(np.fft.rfft(y).real) / 2",
    ]
    assert_same(x, ramp(2 * FUSED_SIZE))


@pytest.mark.parametrize(
    ("function", "x", "told"),
    [
        (lambda x: x + 1, ramp(2000), "NumPy did add, since its arrays are small"),
        (
            lambda x: x + x.T,
            ramp(200, 200),
            "NumPy did add, since its arrays have their axes in different orders",
        ),
        (lambda x: np.cosh(x), ramp(), "NumPy did cosh, since it has no kernel"),
        (
            lambda x: x * 1j,
            ramp(),
            "NumPy did mul, since an argument is no plain array or real number",
        ),
    ],
)
def test_numpy_does_the_rest(function, x, told):
    assert loops(function, x) == [told]
    ours, theirs = pc.pipeline(function)(x), function(x)
    assert_same(ours, theirs)
    assert ours.strides == theirs.strides


def test_results_that_share_an_input_come_from_one_loop():
    assert loops(lambda x: (x + 1, x > 0), ramp()) == [
        "One loop (expression) makes bool[16384], float32[16384]"
    ]


def test_a_reduction_and_a_write_store_nothing_else():
    def update(x, y):
        x += y * y - 1
        x[y > 0] = 0
        x[1:] = y[:-1] * 2
        return ((x - y) ** 2).sum()

    assert [line.split("makes ")[1] for line in loops(update, ramp(20_000), ramp(20_000))] == [
        "float32[20000]",
        "float32[19999]",
        "float32[]",
    ]


def test_expressions_run_in_the_strips_of_stencils():
    def sharpen(gray):
        x = gray / np.float32(255)
        return np.clip(2 * x - pc.gaussian_blur(x), 0, 1)

    gray = np.random.default_rng(0).integers(0, 256, (400, 500), np.uint8)
    kernel = pc.pipeline(sharpen).configure(gray)
    assert "fused:" in str(kernel)
    assert "0 KiB of temporaries" in str(kernel)
    assert_same(pc.pipeline(sharpen)(gray), sharpen(gray))


def test_a_long_or_wide_expression_is_cut_into_loops():
    def long(*arrays):
        total = 0
        for index, x in enumerate(arrays * 3):
            total = (total + x.astype("i1") * (index % 5)).astype("f8") / 2
        return total

    arrays = [ramp() + index for index in range(40)]
    assert_same(pc.pipeline(long)(*arrays), long(*arrays))
    kernel = pc.pipeline(long).configure(*arrays)
    kernel.run()
    assert_same(kernel.out, long(*arrays))


def test_new_numbers_need_no_new_program():
    scaled = pc.pipeline(lambda x, gain, level: np.where(x > level, x * gain, 0))
    x = ramp()
    for gain, level in [(1.5, 0), (-0.0, 2), (np.inf, -1)]:
        assert_same(scaled(x, gain, level), scaled._function(x, gain, level))


def test_errstate_raises():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        pc.pipeline(lambda x: 1 / (x - x))(ramp())


def test_a_write_is_seen_at_once_under_another_name():
    x = ramp()
    earlier_view = x[:5]

    @pc.pipeline
    def bump(y):
        before = y * 1
        y += 10
        return before, earlier_view.copy()

    before, seen = bump(x)
    assert_same(before, ramp())
    assert_same(seen, ramp()[:5] + 10)


def test_a_named_operand_outlives_the_write():
    def add_to(x, change):
        x += change

    @pc.pipeline
    def step(x):
        change = x * 2
        x += change
        passed = change + 1
        add_to(x, passed)
        assigned = passed + 1
        x[:] = assigned
        mask = change > 0
        x[mask] = 0
        return change, passed, assigned, mask

    for ours, theirs in zip(step(ramp()), step._function(ramp()), strict=True):
        assert_same(ours, theirs)


def test_a_read_only_array_is_refused():
    def bump(x):
        x += x * 2

    x = ramp()
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        pc.pipeline(bump)(x)
    assert_same(x, ramp())


def test_windows_of_a_kernel():
    def function(x, y):
        return x * y[:, None] - x.max(axis=1, keepdims=True), (x > 0).sum(axis=1)

    x, y = ramp(50, 70), ramp(50)
    kernel = pc.pipeline(function).configure(x, y)
    for window in reversed(kernel.window().split(3)):
        kernel.run(window)
    for ours, theirs in zip(kernel.out, function(x, y), strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: np.flip(x, (0, 2)),
        lambda x: np.moveaxis(x, 0, -1),
        lambda x: np.swapaxes(x, 1, 2),
        lambda x: np.squeeze(x),
        lambda x: np.expand_dims(x, axis=-1),
        lambda x: np.split(x, [2], axis=2)[1],
        lambda x: np.reshape(x, (5, -1)),
        lambda x: np.transpose(x, axes=(1, 2, 0)),
        lambda x: x.ravel(),
        lambda x: x.view(np.int32)[1:].T >> 3,
        lambda x: x[::-1].view(dtype="u4").view("f4").reshape(-1),
        lambda x: np.broadcast_to(x, (2, 4, 3, 5)),
    ],
)
def test_views_need_no_values(view):
    x = ramp(4, 1, 5)
    assert_same(through_kernel(lambda x: view(x + 1) * 2, x), view(x + 1) * 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * 2).view("i4") >> 23,
        lambda x: x.view("u4") & 0xFF,
        lambda x: np.broadcast_to(x[0], x.shape) * 2 + x,
        lambda x: np.where(x.T > 0, x.T * x.T, x[:, 0, 0]).astype("f8"),
        lambda x: np.moveaxis(x + 1, 0, -1).clip(0, 2) - 1,
    ],
)
def test_steps_on_views_are_fused_and_laid_out_as_by_numpy(function):
    x = ramp(20, 30, 40)
    assert all(line.startswith("One loop") for line in loops(function, x))
    ours, theirs = pc.pipeline(function)(x), function(x)
    assert_same(ours, theirs)
    assert ours.strides == theirs.strides


def test_a_transposed_array_is_updated_in_one_loop():
    def update(x, y):
        x += y * y - 1

    ours, theirs, y = ramp(200, 100).T, ramp(200, 100).T, ramp(200, 100).T * 3
    assert loops(update, ours, y) == ["One loop (expression) makes float32[200, 100]"]
    pc.pipeline(update)(ours, y)
    update(theirs, y)
    assert_same(ours, theirs)


def test_views_of_other_types_and_shapes_share_their_memory():
    def function(x):
        y = x + 1
        bits, rows = y.view("u4"), np.broadcast_to(y, (2, len(y)))
        bits &= 0x7FFF0000
        with pytest.raises(ValueError, match="read-only"):
            rows += 1
        return y, rows * 1, x.T.copy()

    for ours, theirs in zip(pc.pipeline(function)(ramp()), function(ramp()), strict=True):
        assert_same(ours, theirs)


def test_a_function_may_have_its_own_out():
    @pc.pipeline
    def scaled(x, out=None):
        return np.multiply(x + 1, 2, out=out)

    x, first, second = np.ones((3, FUSED_SIZE))
    assert scaled(x, out=first) is first
    assert scaled(x, second) is second
    assert (first == 4).all()
    assert (second == 4).all()
    assert (scaled(x, out=None) == 4).all()
    assert "One loop" in scaled.explain(x, out=first)


def reuses_nothing(x):
    doubled = x * 2
    shifted = doubled + 1
    kept = shifted * shifted
    return float((kept - x).sum()), kept


def reuses_in_a_handler(x):
    doubled = x * 2
    try:
        return float((doubled + 1).sum()) // 0
    except ZeroDivisionError:
        return doubled


def reuses_in_the_next_turn(x):
    doubled, total = x * 2, 0
    for _ in range(2):
        shifted = doubled + total
        total = int((shifted + 1).max())
    return total


def reuses_by_name(x):
    doubled = x * 2
    float((doubled + 1).sum())
    return eval("doubled")


def reuses_in_a_closure(x):
    doubled = x * 2
    later = lambda: doubled  # noqa: E731
    float((doubled + 1).sum())
    return later()


def reuses_from_the_stack(x):
    doubled = x * 2
    shifted = x + 1
    return doubled * (shifted + float((x - 1).sum()))


def scaled_by_its_sum(y):
    return y * 0 + float((y + 1).sum()) * y


def reuses_in_a_callee(x):
    doubled = x * 2
    return scaled_by_its_sum(doubled)


def reuses_in_its_caller(x, depth=1):
    if not depth:
        return float((x + 1).sum())
    doubled = x * 2
    return reuses_in_its_caller(doubled, 0) + doubled


def test_variables_that_are_finished_are_not_stored():
    x = np.ones(1 << 18, np.float32)
    assert pc.pipeline(reuses_nothing).explain(x).count("float32[262144]") == 1
    for function in (
        reuses_in_a_handler,
        reuses_in_the_next_turn,
        reuses_by_name,
        reuses_in_a_closure,
        reuses_from_the_stack,
        reuses_in_a_callee,
        reuses_in_its_caller,
    ):
        assert np.array_equal(pc.pipeline(function)(x), function(x)), function
