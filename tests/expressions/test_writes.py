"""Writes that wait for each other, and everything that must see them in time."""

import numpy as np
import pytest

import pycompute as pc
from support.numpy_oracle import FUSED_SIZE, assert_same

DECAY = 0.5


def ramps(count):
    return [np.linspace(-3, 5 + k, FUSED_SIZE, dtype=np.float32) for k in range(count)]


def loops(function, *args):
    return pc.pipeline(function).explain(*args).count("One loop")


def check(function, arrange=lambda *arrays: arrays):
    count = function.__code__.co_argcount
    ours, theirs = arrange(*ramps(count)), arrange(*ramps(count))
    results = pc.pipeline(function)(*ours) or (), function(*theirs) or ()
    for mine, expected in zip([*results[0], *ours], [*results[1], *theirs], strict=True):
        assert_same(mine, expected)


def blended(old, new):
    return DECAY * old + (1 - DECAY) * new


def descend(weights, gradient, mean, square):
    mean *= DECAY
    mean += gradient
    square[...] = blended(square, gradient**2)
    weights -= mean / (np.sqrt(abs(square)) + 1)


def exchange(a, b):
    kept = a.copy()
    a[:] = b.copy()
    b[:] = kept


def peek(a, b):
    a += 1
    element, picked, turned = a[7], a[[1, 2]], a[::-1] * 2
    a *= 3
    wrapped, copied = b * a[5, ...], a.reshape(-1, 2).T.reshape(-1)
    a -= 2
    bits, plain = a.view("u4") + 1, np.asarray(a)
    a += 1
    seen = plain[:3] * 1
    a += 1
    total = (a * b).max()
    a[1:] = b[1:] * 2
    return element, picked, turned, wrapped, copied, bits, seen, total


def test_a_function_is_sealed_afresh_at_each_call():
    x = np.zeros(FUSED_SIZE)
    scope = {"step": 1.0}
    exec("def f(x):\n x += 1\n seen = step + 0\n x += 1\n return seen", scope)
    bump = pc.pipeline(scope["f"])
    bump(x)
    scope["step"] = x[0, ...]
    assert bump(x) == 3


def test_consecutive_writes_share_a_loop():
    assert loops(descend, *ramps(4)) == 1
    assert "copy" not in pc.pipeline(descend).explain(*ramps(4))


@pytest.mark.parametrize("function", [descend, exchange, peek])
@pytest.mark.parametrize(
    "arrange",
    [
        lambda *arrays: arrays,
        lambda *arrays: (*arrays[:-1], arrays[0]),
        lambda *arrays: (*arrays[:-1], arrays[0][::-1]),
        lambda *arrays: (arrays[0], arrays[0].view("i4"), *arrays[2:]) if arrays[2:] else arrays,
    ],
)
def test_writes_keep_their_order(function, arrange):
    check(function, arrange)


@pytest.mark.parametrize(
    ("setup", "reading"),
    [
        ("", "alias[0]"),
        ("def first(): return alias[0]", "first()"),
        ("def first(x=alias): return x[0]\ndel alias", "first()"),
        ("first = (lambda x: lambda: x[0])(alias)\ndel alias", "first()"),
        ("def first(): pass\nfirst.real = alias\ndel alias", "first.real[0]"),
        ("pair = (1, alias)", "pair[1][0]"),
        ("first = np.frompyfunc(lambda _: alias[0], 1, 1)", "first(0)"),
        ("", "globals()['alias'][0]"),
        ("", "(lambda: alias[0])()"),
        ("", "others[0][0]"),
    ],
)
def test_another_name_sees_each_write(setup, reading):
    x = np.zeros(FUSED_SIZE)
    scope = {"np": np, "alias": x[:2]}
    others = [x] if "others" in reading else None
    exec(f"{setup}\ndef f(x, others):\n x += 1\n seen = {reading}\n x += 1\n return seen", scope)
    assert pc.pipeline(scope["f"])(x, others) == 1
    assert (x == 2).all()


def test_rows_of_a_long_loop_may_be_written_at_any_time():
    def sweep(a, b):
        waiting = a * 2
        for i in range(1, 700):
            row = a[8 * i : 8 * i + 8]
            row += a[8 * i - 8 : 8 * i]
        before = a + b
        a += 1
        row *= 2
        a *= 3
        return waiting, before, row

    check(sweep)
    check(sweep, lambda a, b: (a, a))


@pytest.mark.parametrize(
    "statement",
    [
        "u[1:-1, 1:-1] += u[:-2, 1:-1] + u[2:, 1:-1] - u[1:-1, :-2] - u[1:-1, 2:]",
        "u[70:] = u[:-70] * 3",
        "u[:-70] = u[70:, ::-1] * 3",
        "u = u[::-1]; u[1:] -= u[:-1]",
        "u[::2] += u[1::2] * u[3]",
        "u = u.ravel(); u[9000:-9] = u[9009:] - u[:-9009]",
        "u[:] = u[::-1] + 1",
        "u[:] = np.minimum(u, np.add.outer(u[:, 5], u[9]))",
    ],
)
def test_a_value_may_read_its_target(statement):
    scope = {"np": np}
    exec(f"def step(u): {statement}", scope)
    theirs = np.random.default_rng(0).integers(0, 1000, (1100, 257), np.int32)
    for threads in 1, 3:
        pc.set_num_threads(threads)
        ours = theirs.copy()
        pc.pipeline(scope["step"])(ours)
        scope["step"](theirs)
        assert_same(ours, theirs)


def test_an_error_keeps_the_writes_before_it():
    @pc.pipeline
    def fail(x, count):
        x += 1
        x *= 2 / count

    x = np.zeros(FUSED_SIZE)
    with pytest.raises(ZeroDivisionError):
        fail(x, 0)
    assert (x == 1).all()
    assert x.flags.writeable
