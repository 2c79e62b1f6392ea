import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import pycompute as pc
from support.arrays import CALL_LAYOUTS


def filled(value, shape=(4, 6), dtype="int16"):
    return np.full(shape, value, dtype)


def test_everything_needs_configure_first():
    kernel = pc.Kernel(pc.add)
    methods = [kernel.run, kernel.bind, kernel.window, kernel.border_size, kernel.is_parallelisable]
    for attempt in [*methods, lambda: kernel.out]:
        with pytest.raises(RuntimeError, match="configure"):
            attempt()
    assert "not configured" in repr(kernel)
    with pytest.raises(TypeError, match="operation"):
        pc.Kernel(np.add)


def test_an_element_wise_kernel_describes_itself():
    kernel = pc.add.configure(filled(1), filled(2, (6,)))
    assert kernel.window() == pc.Window((0, 4), (0, 6))
    assert kernel.window().steps == (1, 1)
    assert kernel.is_parallelisable()
    assert kernel.border_size() == pc.BorderSize(top=0, left=0, bottom=0, right=0)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_kernel_cannot_be_copied(duplicate):
    with pytest.raises(TypeError):
        duplicate(pc.PixelWiseMultiplicationKernel())


def test_a_kernel_keeps_its_arrays_alive_until_they_are_replaced():
    a = filled(1)
    watcher, kernel = weakref.ref(a), pc.add.configure(a, 2)
    del a
    gc.collect()
    kernel.run()
    assert (kernel.out == 3).all()
    kernel.bind(filled(5))
    assert watcher() is None


def test_cached_plans_hold_no_arrays():
    a, out = filled(1, (3, 11)), filled(0, (3, 11))
    watchers = [weakref.ref(a), weakref.ref(out)]
    pc.add(a, a, out=out)
    del a, out
    assert [watcher() for watcher in watchers] == [None, None]


def test_bind_swaps_some_and_keeps_the_others():
    kernel = pc.subtract.configure(filled(9), b=filled(1))
    for swap, expected in [
        (lambda: kernel.bind(filled(7)), 6),
        (lambda: kernel.bind(b=filled(2)), 5),
        (lambda: kernel.bind(a=filled(3)), 1),
        (lambda: kernel.bind(filled(8), pc.constant(filled(4)), out=filled(0)), 4),
    ]:
        swap()
        kernel.run()
        assert (kernel.out == expected).all()


def test_bind_takes_a_new_number():
    kernel = pc.threshold.configure(np.uint8([0, 100, 200]), 150)
    for level, expected in [(50, [0, 255, 255]), (-0.5, [255] * 3)]:
        kernel.bind(level=level)
        kernel.run()
        assert kernel.out.tolist() == expected


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda k: k.bind(filled(1, (4, 1))), ValueError, r"a must keep its shape \(4, 6\)"),
        (lambda k: k.bind(filled(1, dtype="uint8")), TypeError, "a must stay int16"),
        (lambda k: k.bind(filled(1, (6, 4)).T), ValueError, "a has strides"),
        (lambda k: k.bind(filled(1).tolist()), TypeError, "a must stay an array"),
        (lambda k: k.bind(7), TypeError, "a must stay an array"),
        (lambda k: k.bind(filled(1), filled(1)), TypeError, "b is a constant"),
        (lambda k: k.bind(filled(1), out=filled(1, (4, 5))), ValueError, "out must keep"),
        (lambda k: k.bind(out=(filled(1), filled(1))), ValueError, "out"),
        (lambda k: k.bind(k.out[::-1]), ValueError, "out overlaps a"),
        (lambda k: k.bind(filled(1), a=filled(1)), TypeError, "both"),
        (lambda k: k.bind(1, 2, 3), TypeError, "at most"),
        (lambda k: k.bind(scale=-2), ValueError, "scale must be positive"),
        (lambda k: k.bind(scale="2"), TypeError, "scale must stay a number"),
        (lambda k: k.bind(rounding="floor"), TypeError, "rounding is not among"),
        (lambda k: k.bind(c=filled(1)), TypeError, "c is not among"),
        (lambda k: k.configure(filled(1), filled(1, (5,))), ValueError, "broadcast"),
        (lambda k: k.configure(filled(1), [1]), TypeError, "b is not an array"),
        (lambda k: k.run(pc.Window((0, 5), (0, 6))), ValueError, "inside"),
        (lambda k: k.run(pc.Window((0, 4))), ValueError, "2 axes"),
        (lambda k: k.run(np.s_[:2]), TypeError, "Window"),
    ],
)
def test_a_refusal_changes_nothing(attempt, error, message):
    out = filled(0)
    kernel = pc.multiply.configure(filled(2), pc.constant(filled(3)), scale=1, out=out)
    with pytest.raises(error, match=message):
        attempt(kernel)
    assert not out.any()
    kernel.run()
    assert kernel.out is out
    assert (out == 6).all()


@pytest.mark.parametrize("layout", CALL_LAYOUTS)
def test_a_kernel_refuses_to_copy(layout):
    with pytest.raises(ValueError, match=r"^b .*never copies; pass np\.array"):
        pc.add.configure(filled(1), layout(filled(1)))
    with pytest.raises(ValueError, match=r"^out "):
        pc.add.configure(filled(1), 1, out=layout(filled(1)))


def test_an_empty_window_writes_nothing():
    kernel = pc.add.configure(filled(1), 1, out=filled(0))
    kernel.run(kernel.window()[2:2])
    assert not kernel.out.any()


def test_a_kernel_keeps_the_isa_it_was_planned_for(isa):
    kernel = pc.add.configure(filled(1), 1)
    pc.set_isa(pc.available_isas()[0])
    kernel.bind(b=2)
    assert f"on {isa}" in repr(kernel)


def test_arms_multiplication_kernel():
    kernel, out = pc.PixelWiseMultiplicationKernel(), filled(0)
    policies = pc.ConvertPolicy.WRAP, pc.RoundingPolicy.FLOOR
    kernel.configure(filled(-3), filled(3, dtype="uint8"), out, 1 / 2, *policies)
    kernel.run(kernel.window()[:2])
    kernel.bind(input1=filled(5))
    kernel.run(kernel.window()[2:])
    assert isinstance(kernel, pc.Kernel)
    assert out[:, 0].tolist() == [-5, -5, 7, 7]
    with pytest.raises(TypeError, match="out must have dtype int16"):
        kernel.configure(filled(1), filled(1), filled(0, dtype="uint8"), 1, *policies)


def test_a_constant_is_an_immutable_snapshot():
    values = filled(1)
    frozen = pc.constant(values)
    values += 1
    assert (pc.add(pickle.loads(pickle.dumps(frozen)), frozen) == 2).all()
    with pytest.raises(ValueError, match="WRITEABLE"):
        np.asarray(frozen).flags.writeable = True
    with pytest.raises(ValueError, match="read-only"):
        pc.add(values, values, out=frozen)
    with pytest.raises(TypeError, match="numbers"):
        pc.constant("text")


def test_validate_needs_no_memory():
    huge = pc.TensorInfo((2**20, 2**20), "uint8")
    assert pc.add.validate(huge, 1, dtype="int16") == pc.TensorInfo(huge.shape, np.int16)
    with pytest.raises(TypeError, match="validate"):
        pc.add(huge, 1)
    with pytest.raises(ValueError, match="limit"):
        pc.add.validate(pc.TensorInfo((2**40, 2**40), "uint8"), 1)
    with pytest.raises(ValueError, match="negative"):
        pc.TensorInfo((-1,), "uint8")
