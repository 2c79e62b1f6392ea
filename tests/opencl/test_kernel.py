"""CLKernel, queues and events."""

import numpy as np
import pyopencl as cl
import pyopencl.tools
import pytest
from pyopencl.array import Array

import pycompute as pc
from pycompute.cl import CLKernel, GPUTarget
from support.device import queue, to_device, to_host

A = np.arange(40 * 48, dtype=np.uint8).reshape(40, 48)
DOUBLED = pc.add(A, A)


def doubling(**options):
    a = to_device(A)
    return pc.add.configure(a, a, **options)


def test_configure_gives_a_clkernel_that_describes_itself_as_a_kernel_does():
    kernel, on_cpu = doubling(), pc.add.configure(A, A)
    assert type(kernel) is CLKernel
    assert isinstance(kernel.kernel(), cl.Kernel)
    assert kernel.window() == on_cpu.window()
    assert kernel.border_size() == on_cpu.border_size()
    assert kernel.is_parallelisable()
    assert queue().device.name.strip() in repr(kernel)
    assert 1 <= kernel.get_max_workgroup_size() <= queue().device.max_work_group_size


def test_other_kernel_classes_take_device_arrays():
    a, out = to_device(A), to_device(A)
    for kernel in (pc.Kernel(pc.add), CLKernel(pc.add)):
        kernel.configure(a, a)
        kernel.run().wait()
        np.testing.assert_array_equal(kernel.out.get(), DOUBLED)
    arm = pc.PixelWiseMultiplicationKernel()
    arm.configure(a, a, out, 1, "wrap", "nearest_even")
    arm.run()
    np.testing.assert_array_equal(out.get(), A * A)
    with pytest.raises(TypeError, match="pyopencl"):
        CLKernel(pc.add).configure(A, A)
    with pytest.raises(RuntimeError, match="configure"):
        CLKernel(pc.add).run()
    with pytest.raises(TypeError, match="queue"):
        pc.add.configure(A, A).run(queue=queue())


def test_runs_never_wait_and_follow_their_arrays_events():
    other = cl.CommandQueue(queue().context)
    a, gate = to_device(np.zeros_like(A)), cl.UserEvent(queue().context)
    first = pc.add.configure(a, a)
    second = pc.add.configure(first.out, first.out)
    source = to_device(A)
    a.events.append(cl.enqueue_copy(other, a.base_data, source.base_data, wait_for=[gate]))
    try:
        for _ in range(30):
            event = first.run()
        last = second.run(queue=other)
        assert first.out.events == [event, last]
        assert second.out.events == [last]
        assert last.command_queue == other
        assert last.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    np.testing.assert_array_equal(second.out.get(), pc.add(DOUBLED, DOUBLED))


@pc.pipeline
def tripled(a):
    return pc.add(pc.add(a, a), a)


def test_passes_stay_in_order_on_an_out_of_order_queue():
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    a = to_device(A).with_queue(cl.CommandQueue(queue().context, properties=unordered))
    for _ in range(10):
        np.testing.assert_array_equal(tripled(a).get(), tripled(A))


def test_an_empty_window_or_array_still_gives_an_event():
    kernel = doubling(out=to_device(A))
    kernel.run(kernel.window()[3:3]).wait()
    np.testing.assert_array_equal(kernel.out.get(), A)
    empty = pc.add.configure(to_device(A[:0]), 1)
    empty.run().wait()
    assert empty.out.shape == (0, 48)


def test_arrays_without_a_queue_run_on_a_given_one():
    a = to_device(A).with_queue(None)
    kernel = pc.add.configure(a, a)
    for attempt in (kernel.run, lambda: pc.add(a, a)):
        with pytest.raises(ValueError, match="no queue"):
            attempt()
    with pytest.raises(TypeError, match="CommandQueue"):
        kernel.run(queue="default")
    kernel.run(queue=queue())
    np.testing.assert_array_equal(to_host(kernel.out), DOUBLED)


@pytest.mark.parametrize("hint", [(8, 2), 7, (1 << 20, 1), (0, 0), (-1,), None])
def test_any_hint_gives_the_right_result(hint):
    kernel = doubling()
    kernel.set_lws_hint(hint)
    kernel.bind(out=to_device(A))
    kernel.run()
    assert kernel.lws_hint() == ((7,) if hint == 7 else hint)
    np.testing.assert_array_equal(kernel.out.get(), DOUBLED)
    (launch,) = kernel._on_device.recipe().launches
    assert (launch.group == (8, 2, 1)) == (hint == (8, 2))


def test_targets():
    kernel = doubling()
    own = kernel.get_target()
    assert (own is GPUTarget.CPU) == bool(queue().device.type & cl.device_type.CPU)
    for target in GPUTarget:
        kernel.set_target(target.value)
        kernel.bind(out=to_device(A))
        kernel.run()
        assert kernel.get_target() is target
        np.testing.assert_array_equal(kernel.out.get(), DOUBLED)
    kernel.set_target(queue().device)
    assert kernel.get_target() is own
    with pytest.raises(ValueError, match="target"):
        kernel.set_target("midgard?")


def test_config_id_tells_calls_apart_by_what_shapes_them():
    name = doubling().config_id()
    assert name == "add(a=uint8[40x48],b=uint8[40x48])->uint8[40x48]"  # stores are filed under it
    assert name == doubling(overflow=pc.ConvertPolicy.SATURATE, out=to_device(A)).config_id()
    assert name == pc.add.configure(b=to_device(A), a=to_device(A)).config_id()
    assert name != doubling(overflow="wrap").config_id()
    assert name != pc.add.configure(to_device(A[:9]), to_device(A[:9])).config_id()
    twice, thrice = pc.pipeline(lambda a: pc.add(a, a)), pc.pipeline(lambda a: tripled(a))
    assert len({each.configure(to_device(A)).config_id() for each in (twice, thrice)}) == 2


def test_sizes_of_windows_and_tensors():
    assert CLKernel.gws_from_window(pc.Window((2, 5), (1, 8))) == (7, 3)
    assert CLKernel.gws_from_window(pc.Window((0, 5), (0, 33), steps=(2, 16))) == (3, 3)
    assert CLKernel.gws_from_window(pc.Window((0, 2), (0, 3), (0, 4), (0, 5))) == (5, 4, 6)
    assert [CLKernel.num_arguments_per_tensor(n) for n in (1, 2, 3, 4)] == [4, 6, 8, 10]
    for ndim in (0, 5):
        with pytest.raises(ValueError, match="1 to 4"):
            CLKernel.num_arguments_per_tensor(ndim)
    with pytest.raises(ValueError, match="steps"):
        pc.Window((0, 5), steps=(0,))


ECHO = """
kernel void echo(global long *out, global char *t, T sx, T px, T sy, T py, T offset, float f) {
  long values[] = {sx, px, sy, py, offset, f};
  for (int i = 0; i < 6; i++) out[i] = values[i];
}
"""


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")  # NVIDIA logs every build
@pytest.mark.parametrize("integer", ["long", "int"])
def test_the_arguments_of_a_tensor(integer):
    program = cl.Program(queue().context, ECHO.replace("T ", f"{integer} "))
    kernel = CLKernel(cl.Kernel(program.build(), "echo"))
    out, tensor = to_device(np.zeros(6, np.int64)), to_device(np.zeros((9, 10), "f4")[::-1, 2:])
    assert kernel.add_argument(0, out.data) == 1
    assert kernel.add_tensor_argument(1, tensor, pc.Window((1, 5), (4, 8), steps=(1, 4))) == 7
    assert kernel.add_argument(7, 3.0) == 8
    kernel.set_lws_hint(5)
    event = kernel.enqueue(queue(), pc.Window((0, 1)), writes=[out])
    assert out.events == [event]
    assert out.get().tolist() == [4, 16, -40, -40, 7 * 40 + 6 * 4, 3]
    with pytest.raises(ValueError, match="inside"):
        kernel.add_tensor_argument(1, tensor, pc.Window((0, 10), (0, 8)))
    with pytest.raises(TypeError, match="Array"):
        kernel.add_tensor_argument(1, A, pc.Window((0, 1), (0, 1)))


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")
def test_a_kernel_of_ones_own_describes_itself():
    program = cl.Program(queue().context, ECHO.replace("T ", "long "))
    kernel, window = CLKernel(cl.Kernel(program.build(), "echo")), pc.Window((0, 3), (0, 5))
    assert kernel.is_parallelisable()
    assert kernel.border_size() == (0, 0, 0, 0)
    assert "echo" in repr(kernel)
    with pytest.raises(RuntimeError, match=r"configure\(window\)"):
        kernel.window()
    with pytest.raises(TypeError, match="Window"):
        kernel.configure(to_device(A))
    kernel.configure(window)
    assert kernel.window() == window


def test_results_use_the_first_arrays_allocator():
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue()))
    a = Array(queue(), A.shape, A.dtype, allocator=pool)
    a.set(A)
    result = pc.add(a, a)
    assert pool.active_blocks == 2
    np.testing.assert_array_equal(result.get(), DOUBLED)
