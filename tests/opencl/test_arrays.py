"""Device arrays as users have them, and what is refused."""

import os

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.array import Array

import pycompute as pc
from pycompute._backends.opencl.runtime.device import device_of
from support.arrays import assert_identical, byte_swapped, fortran, unaligned
from support.device import on_device, queue, to_device, to_host
from support.process import run_python

A = np.arange(40 * 48, dtype=np.uint8).reshape(40, 48)


def test_host_and_device_arrays_do_not_mix():
    a, out = to_device(A), A.copy()
    kernel = pc.add.configure(a, a)
    for attempt in [
        lambda: pc.add(a, A),
        lambda: pc.add(A, a),
        lambda: pc.add(a, pc.constant(A)),
        lambda: pc.add(a, a, out=out),
        lambda: pc.add(A, A, out=a),
        lambda: pc.pipeline(lambda x: pc.add(x, A))(a),
        lambda: pc.pipeline(lambda x: pc.add(x, a))(A),
        lambda: pc.add(a, [a[0]] * 40),
        lambda: np.asarray(pc.constant(a)),
        lambda: kernel.bind(A),
        lambda: pc.add.configure(A, A).bind(a),
    ]:
        with pytest.raises(TypeError, match=r"device|host"):
            attempt()
    np.testing.assert_array_equal(out, A)
    np.testing.assert_array_equal(a.get(), A)


def test_contexts_do_not_mix():
    other = cl.CommandQueue(cl.Context([queue().device]))
    a, b = to_device(A), Array(other, A.shape, A.dtype)
    for attempt in [
        lambda: pc.add(a, b),
        lambda: pc.add(a, a, out=b),
        lambda: pc.add.configure(a, a).run(queue=other),
    ]:
        with pytest.raises(ValueError, match="context"):
            attempt()


def test_lists_and_captured_arrays_follow_the_device():
    a, row = to_device(A), list(range(48))
    np.testing.assert_array_equal(pc.add(a, row).get(), pc.add(A, row))
    np.testing.assert_array_equal(pc.pipeline(lambda x: pc.add(x, a))(a).get(), pc.add(A, A))
    assert pc.add.validate(a, a) == pc.TensorInfo(A.shape, A.dtype)


def test_a_constant_is_a_snapshot():
    a = to_device(A)
    frozen = pc.constant(a)
    pc.add(a, a, out=a)
    np.testing.assert_array_equal(pc.add(frozen, a).get(), pc.add(A, pc.add(A, A)))


def test_overlap_is_judged_by_elements_and_through_sub_buffers():
    a = to_device(A)
    pc.add(a[:, :24], a[:, :24], out=a[:, 24:])
    np.testing.assert_array_equal(a.get()[:, 24:], pc.add(A, A)[:, :24])
    start = queue().device.mem_base_addr_align // 8
    inner = Array(queue(), (10, 48), A.dtype, data=a.data.get_sub_region(start, 480))
    for source, out in [(a[:-1], a[1:]), (a[start // 48 :][:10], inner)]:
        with pytest.raises(ValueError, match="overlaps"):
            pc.add(source, source, out=out)


def test_faulty_arrays_are_refused():
    a, words = to_device(A), A.astype(np.int16)
    frozen = Array(
        queue(), A.shape, A.dtype, data=cl.Buffer(a.context, cl.mem_flags.READ_ONLY, A.size)
    )
    with pytest.raises(ValueError, match="outside its buffer"):
        pc.add(Array(queue(), A.shape, A.dtype, data=a.data, offset=1), 1)
    with pytest.raises(ValueError, match="read-only"):
        pc.add(a, a, out=frozen)
    with pytest.raises(ValueError, match="not aligned"):
        pc.add(to_device(unaligned(words)), 1)
    with pytest.raises(TypeError, match="byte order"):
        pc.add(to_device(byte_swapped(words)), 1)
    with pytest.raises(ValueError, match="never copies"):
        pc.add.configure(a[:, ::2], 1)


def in_buffer(flags, values):
    memory = cl.Buffer(queue().context, flags | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    return Array(queue(), values.shape, values.dtype, data=memory)


def test_no_kernel_reads_a_write_only_buffer():
    hidden, a = in_buffer(cl.mem_flags.WRITE_ONLY, A), in_buffer(cl.mem_flags.READ_ONLY, A)
    for attempt in [
        lambda: pc.add(hidden, a),
        lambda: pc.add(hidden, a, out=hidden),
        lambda: pc.add.configure(a, a).bind(hidden),
        lambda: pc.constant(hidden),
    ]:
        with pytest.raises(ValueError, match="WRITE_ONLY"):
            attempt()

    twice = pc.pipeline(lambda x: (y := pc.add(x, x), pc.add(y, y)))
    kernel, expected = twice.configure(a, out=(hidden, to_device(A))), A.copy()
    kernel.run(kernel.window()[3:20, 16:])
    expected[3:20, 16:] = twice(A)[0][3:20, 16:]
    np.testing.assert_array_equal(hidden.get(), expected)
    kernel.run()
    assert_identical(to_host(kernel.out), twice(A))
    *passes, copy = kernel._on_device.recipe().launches
    assert [each for each in (*passes, copy) if 1 in dict(each.slots).values()] == [copy]


@pytest.mark.parametrize(("start", "offset"), [(0, 0), (4, 0), (4, 60), (0, 4)])
def test_host_memory_is_only_as_aligned_as_both_it_and_a_copy_of_it(start, offset):
    memory = np.zeros(4096, np.uint8)
    memory = memory[-memory.ctypes.data % 64 + start :][:2048]
    memory[offset:][: A.size] = A.ravel()
    buffer = cl.Buffer(queue().context, cl.mem_flags.USE_HOST_PTR, hostbuf=memory)
    a = Array(queue(), (A.size,), A.dtype, data=buffer, offset=offset)
    kernel = pc.add.configure(a, a)
    view = kernel._on_device.recipe().launches[0].args[0]
    assert view[:, :, :, 0].alignment == (4 if start or offset else 64)
    kernel.run()
    np.testing.assert_array_equal(kernel.out.get(), pc.add(A, A).ravel())


def test_an_offset_that_only_the_host_address_aligns_is_refused():
    memory = np.zeros(16, np.int32).view(np.uint8)[1:]
    buffer = cl.Buffer(queue().context, cl.mem_flags.USE_HOST_PTR, hostbuf=memory)
    with pytest.raises(ValueError, match="not aligned"):
        pc.add(Array(queue(), (4,), np.int32, data=buffer, offset=3), 1)


def test_a_c_order_array_plus_a_fortran_order_one():
    np.testing.assert_array_equal(on_device(pc.add)(A, fortran(A // 2)), pc.add(A, A // 2))


def test_every_offset_and_length_of_a_row():
    values = np.arange(200, dtype=np.uint8)
    for length in range(1, 131):
        a, b = values[length % 7 :][:length], values[: length % 5 + length][-length:].copy()
        whole = np.zeros(length + 20, np.uint8)
        out = to_device(whole[length % 17 :][:length])
        pc.add(to_device(a), to_device(b), out=out)
        whole[length % 17 :][:length] = pc.add(a, b)
        np.testing.assert_array_equal(to_host(out).base, whole)


def test_axes_that_cannot_be_merged():
    a = np.arange(3**6, dtype=np.uint8).reshape((3,) * 6)[:2, :2, :2, :2, :2]
    np.testing.assert_array_equal(on_device(pc.add)(a, a), pc.add(a, a))


def test_a_device_without_float64_says_so(monkeypatch):
    monkeypatch.setattr(device_of(queue().context, queue()), "has_float64", False)
    with pytest.raises(TypeError, match="float64"):
        pc.add(to_device(np.ones(11)), 1)
    with pytest.raises(TypeError, match="float64"):
        pc.multiply(to_device(A[:7]), 0.3)
    np.testing.assert_array_equal(on_device(pc.add)(A[:7], A[:7]), pc.add(A[:7], A[:7]))


def test_too_large_a_result_is_a_memory_error():
    column, row = (
        to_device(np.zeros((1 << 21, 1), np.uint8)),
        to_device(np.zeros(1 << 21, np.uint8)),
    )
    with pytest.raises(MemoryError, match="limit"):
        pc.add(column, row)


@pytest.mark.parametrize("used", [True, False])
def test_use_after_fork_raises(used):
    printed = run_python(f"""
        import os, signal, numpy as np, pyopencl as cl, pyopencl.array, pycompute as pc
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        a = cl.array.to_device(queue, np.ones(4, np.uint8))
        attempts = [lambda: pc.add(a, a)]
        if {used}:
            attempts.append(pc.add.configure(a, a).run)
            attempts[1]().wait()
        if not os.fork():
            signal.alarm(20)
            for attempt in attempts:
                try:
                    attempt()
                except RuntimeError as error:
                    print(error, flush=True)
            print(pc.add([1], [2]), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert printed.count("after fork") == 1 + used
    assert printed.endswith("[3]")


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_the_import_alone_leaves_opencl_to_children(method, tmp_path):
    (tmp_path / "child.py").write_text(
        "import numpy as np, pyopencl as cl, pyopencl.array, pycompute as pc, pycompute.cl\n"
        "def double():\n"
        "    queue = cl.CommandQueue(cl.create_some_context(interactive=False))\n"
        "    a = cl.array.to_device(queue, np.ones((40, 48), np.uint8))\n"
        "    return pc.add(a, a).get().sum()\n"
    )
    printed = run_python(
        f"""
        import multiprocessing, child
        multiprocessing.set_forkserver_preload(["child"])
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            print(pool.apply_async(child.double).get(100))
    """,
        PYTHONPATH=os.pathsep.join(filter(None, [str(tmp_path), os.getenv("PYTHONPATH")])),
    )
    assert printed == str(2 * A.size)


def test_without_pyopencl_the_cpu_works_and_the_import_says_what_to_install():
    code = """
        import sys
        sys.modules["pyopencl"] = None
        import pycompute as pc
        pc.add([1], [2])
        import pycompute.cl
    """
    *_, last = run_python(code, check=False).strip().splitlines()
    assert last.startswith("ImportError")
    assert "pip install pyopencl" in last


@pytest.mark.parametrize("fault", ["unknown target CPU", "something else"])
def test_a_driver_too_old_for_the_cpu_says_what_to_install(fault):
    with pytest.raises(cl.RuntimeError, match=fault) as failure:
        device_of(queue().context, queue())._build(f"#error {fault}")
    notes = "".join(getattr(failure.value, "__notes__", []))
    assert ("pocl-opencl-icd" in notes) == ("CPU" in fault)
