"""Arrays as users really have them."""

import array
import ctypes
import gc
import mmap
import weakref

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal
from PIL import Image

import pycompute as pc
from support.arrays import backwards, byte_swapped, every_other, record_field


class Wrapped:
    """Like a torch tensor: no buffer, but NumPy can view it."""

    def __init__(self, values, *, copies=False):
        self.values, self.copies = values, copies

    def __array__(self, dtype=None, copy=None):
        return self.values.copy() if self.copies else self.values


@pytest.mark.parametrize(
    "make",
    [
        lambda: array.array("h", [0] * 6),
        lambda: memoryview(bytearray(12)).cast("h"),
        lambda: memoryview(mmap.mmap(-1, 12)).cast("h"),
        lambda: (ctypes.c_int16 * 6)(),
        lambda: np.zeros(6, np.int16).view(np.recarray),
    ],
)
def test_any_buffer_works_without_a_copy(make):
    source, out = make(), make()
    kernel = pc.add.configure(source, 1, out=out)
    source[4] = 41
    kernel.run()
    assert kernel.out is out
    assert list(out) == [1, 1, 1, 1, 42, 1]


def test_a_call_takes_what_numpy_takes():
    values = np.uint8([[1, 2], [3, 4]])
    for source in [Image.fromarray(values), Wrapped(values), values.tolist(), list(values)]:
        assert_array_equal(pc.add(source, values), 2 * values, strict=True)
    assert pc.add(b"\x01\x02", range(2)).tolist() == [1, 3]
    with pytest.raises(TypeError, match=r"np\.asarray"):
        pc.add.configure(Image.fromarray(values), 1)


def test_lists_are_read_afresh():
    row = np.uint8([1, 2])
    for rows in ([row, row], [[1, 2], [1, 2]]):
        pc.add(rows, row)
        rows[0][0] = 7
        assert pc.add(rows, np.uint8([0, 0]))[0, 0] == 7


def test_out_must_expose_its_memory():
    values = np.zeros(3, np.uint8)
    pc.add(values, 5, out=Wrapped(values))
    assert values.tolist() == [5, 5, 5]
    for out in ([0, 0, 0], Wrapped(values, copies=True), 3, np.uint8(3), np.zeros(3, object)):
        with pytest.raises(TypeError, match="out must"):
            pc.add(values, 1, out=out)


@pytest.mark.parametrize("dtype", ["int8", "int64", "U3", "O", "M8[s]", "u1,u1"])
def test_other_dtypes_are_type_errors(dtype):
    with pytest.raises(TypeError, match="a must be an array of uint8"):
        pc.add(np.zeros(3, dtype), 1)


def test_a_list_may_hold_constants():
    assert pc.add(np.ones(2), [pc.constant(1), 0.5]).tolist() == [2, 1.5]


def test_a_mask_is_never_ignored():
    assert pc.add(np.ma.array([1.0, 2.0]), 1).tolist() == [2, 3]
    with pytest.raises(TypeError, match="filled"):
        pc.add(np.ma.array([1.0, 2.0], mask=[0, 1]), 1)
    with pytest.raises(TypeError, match="filled"):  # as a netCDF variable gives it
        pc.add(Wrapped(np.ma.array([1.0, 2.0], mask=[0, 1])), 1)


def test_a_mask_that_comes_after_configure_is_not_ignored():
    x = np.ma.array([1.0, 2.0])
    of_outer = pc.pipeline(lambda y: pc.add(x, y))
    bound = pc.add.configure(np.ones(2), 1)
    bound.bind(x)
    kernels = [pc.add.configure(x, 1), of_outer.configure(np.ones(2)), bound]
    kernels.append(pc.add.configure(np.zeros(2), 1, out=x))
    for kernel in kernels:
        kernel.run()
    x[0] = np.ma.masked
    for run in [*(kernel.run for kernel in kernels), lambda: of_outer(np.ones(2))]:
        with pytest.raises(TypeError, match="filled"):
            run()


def test_a_matrix_kernel_sees_the_masks_of_its_whole_matrices():
    a = np.ma.array(np.eye(2))
    kernel = pc.MatrixBinaryKernel(pc.gemm)
    kernel.configure(a, np.eye(2))
    a[0, 0] = np.ma.masked
    for attempt in (kernel.run, lambda: kernel.configure(a, np.eye(2))):
        with pytest.raises(TypeError, match="filled"):
            attempt()


@pytest.mark.parametrize("mode", ["P", "PA", "CMYK", "YCbCr", "LAB", "HSV", "RGBa"])
def test_a_pillow_image_whose_array_is_not_its_colours_is_refused(mode):
    image = Image.new(mode, (8, 8))
    for use in (pc.gaussian_blur, pc.constant, lambda image: pc.bitwise_not([image, image])):
        with pytest.raises(TypeError, match=rf"mode '{mode}'.*convert\('RGB'\)"):
            use(image)


@pytest.mark.parametrize("base", [np.ndarray, bytearray])
def test_an_array_that_holds_its_own_kernel_is_collected(base):
    class Holder(base):
        pass

    holder = Holder(4) if base is bytearray else np.zeros(4, np.uint8).view(Holder)
    holder.kernel = pc.bitwise_not.configure(holder)
    alive = weakref.ref(holder)
    del holder
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("layout", [every_other, backwards, record_field, byte_swapped])
@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_a_vector_in_any_layout_is_read_and_written_where_it_lies(layout, dtype):
    values = np.arange(37, dtype=dtype)
    a, out = layout(values), layout(np.zeros_like(values))
    assert pc.add(a, a, out=out) is out
    assert_array_equal(out, 2 * values)


def test_the_stride_of_a_single_element_means_nothing():
    values = np.arange(37, dtype=np.float32)
    odd = as_strided(values, (1, 37, 1), (2**40 + 1, 4, -12345))
    kernel = pc.add.configure(odd, odd, out=odd)
    kernel.run()
    assert_array_equal(values, np.arange(37) * 2)


def test_a_channel_of_an_image_as_out():
    image = np.ones((5, 37, 3), np.uint8)
    pc.add(image[..., 1], image[..., 2], out=image[..., 0])
    pc.add(image[..., :2], 1, out=image[..., :2])
    assert (image == [3, 2, 1]).all()


def test_a_broadcast_view_needs_no_copy():
    column = np.arange(5, dtype=np.int32)[:, None]
    kernel = pc.add.configure(np.broadcast_to(column, (5, 300)), np.broadcast_to(np.int32(1), 300))
    kernel.run()
    assert (kernel.out == column + 1).all()


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 4, 2)])
def test_empty_arrays(shape):
    empty = np.zeros(shape, np.uint8)
    kernel = pc.multiply.configure(empty, empty, out=empty)
    kernel.run(*kernel.window().split(2))
    assert pc.multiply(empty, 0.5).shape == kernel.window().shape == shape


def test_the_number_of_axes_is_limited():
    assert pc.add(np.ones((2,) * 16, np.uint8)[::-1], 1).sum() == 2**17
    with pytest.raises(ValueError, match="a has 17 axes; the most is 16"):
        pc.add(np.ones((1,) * 17, np.uint8), 1)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="b is not a regular array"):
        pc.add(np.ones(1), endless)


def test_offsets_beyond_32_bits():
    rows = np.ndarray((3, 100), np.uint8, mmap.mmap(-1, 2**32 + 300), strides=(2**31 + 7, 1))
    pc.add(rows, np.uint8([[1], [2], [3]]), out=rows)
    assert rows[:, 99].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "views",
    [
        lambda b: (b[:-1], b[1:]),
        lambda b: (b, b[::-1]),
        lambda b: (b[:1], b),
        lambda b: (b.reshape(8, 8), b.reshape(8, 8).T),
        lambda b: (np.ones((4, 4), np.uint8), as_strided(b, (4, 4), (2, 1))),
        lambda b: (np.ones(4, np.uint8), as_strided(b, (4,), (0,))),
    ],
)
def test_overlap_is_refused(views):
    memory = np.arange(64, dtype=np.uint8)
    source, out = views(memory)
    with pytest.raises(ValueError, match="overlap"):
        pc.add(source, np.ones(out.shape, np.uint8), out=out)
    assert_array_equal(memory, np.arange(64))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda a: pc.add(a[0, :-1], a[0, :-1], out=a[0, 1:]),
        lambda a: pc.gemm(a, a, out=a),
        lambda a: pc.gaussian_blur(a[:-1], out=a[1:]),
        lambda a: pc.gaussian_blur(a, out=a),
    ],
)
def test_a_result_that_would_overwrite_what_it_needs_is_refused(attempt):
    a = np.arange(64, dtype=np.float32).reshape(8, 8)
    with pytest.raises(ValueError, match="overlaps"):
        attempt(a)
    assert_array_equal(a.ravel(), np.arange(64))


def test_an_out_that_is_one_column_short_is_refused():
    a, out = np.ones((5, 37), np.uint8), np.zeros((5, 37), np.uint8)
    with pytest.raises(ValueError, match=r"out must have shape \(5, 37\); got \(5, 36\)"):
        pc.add(a, a, out=out[:, :-1])
    assert not out.any()


def test_tiles_side_by_side_do_not_overlap():
    image = np.ones((40, 200), np.uint8)
    pc.add.configure(image[:, :100], 1, out=image[:, 100:]).run()
    pc.add.configure(image[::2], 2, out=image[1::2]).run()
    assert image[:2, 99:101].tolist() == [[1, 2], [3, 4]]


def test_a_repeated_tiny_call_is_still_checked():
    a, b, out = np.arange(8, dtype=np.uint8), np.full(8, 3, np.uint8), np.zeros(8, np.uint8)
    frozen = np.frombuffer(bytes(8), np.uint8)
    memory = np.zeros(9, np.uint8)

    def repeated(*args, **options):
        for _ in range(3):
            pc.multiply(a, b, scale=2, out=out)
        return pc.multiply(*args, **options)

    assert repeated(b, b, scale=2, out=out).tolist() == [18] * 8
    assert repeated(b, b, scale=3, out=out).tolist() == [27] * 8
    assert repeated(b, b, overflow="wrap", out=out).tolist() == [9] * 8
    assert repeated(a[::-1], b, scale=2, out=out).tolist() == [6 * i for i in range(7, -1, -1)]
    assert repeated(b, b, scale=2, dtype="int16").dtype == np.int16
    for error, first, wrong in [
        (ValueError, a, frozen),
        (ValueError, a, out[:7]),
        (ValueError, memory[:8], memory[1:]),
        (TypeError, a.view(np.int8), out),
    ]:
        with pytest.raises(error):
            repeated(first, b, scale=2, out=wrong)


@pytest.mark.parametrize("sequence", [list, tuple])
def test_a_repeated_tiny_call_reads_its_sequence_anew(sequence):
    a, b = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    out = np.zeros((2, 6), np.float32)

    def repeated(parts, axis=1, **options):
        for _ in range(3):
            pc.concatenate(sequence([a, b]), axis=1, **options)
        return pc.concatenate(sequence(parts), axis=axis, **options)

    for parts in [(b, a), (a,), (a, b, a), (a, b[:, :2]), (a[::-1], b.data)]:
        np.testing.assert_array_equal(repeated(parts), np.concatenate(parts, 1))
    np.testing.assert_array_equal(repeated((b, a), axis=0), np.concatenate((b, a)))
    np.testing.assert_array_equal(repeated((b, a), out=out), np.concatenate((b, a), 1))
    with pytest.raises(ValueError, match="overlaps"):
        repeated((a, out[:, :3]), out=out)
    with pytest.raises(TypeError):
        repeated((a, None), out=out)


def test_a_repeated_tiny_call_follows_its_constants_and_named_arrays():
    a, b, c = np.arange(27, dtype=np.uint8).reshape(3, 3, 3)
    kept, out = pc.constant(b), np.zeros((3, 3), np.int32)
    one, two = np.array(1, np.uint8), np.array(2, np.uint8)

    def repeated(right, **zeros):
        for _ in range(3):
            pc.gemmlowp(a, kept, a_zero_point=one, b_zero_point=two, out=out)
        return pc.gemmlowp(a, right, **zeros, out=out)

    for right in [kept, pc.constant(c), c]:
        for zeros in [
            {"a_zero_point": two, "b_zero_point": one},
            {"b_zero_point": one, "a_zero_point": two},
            {"a_zero_point": 7, "b_zero_point": a[1]},
        ]:
            left_zero, right_zero = zeros["a_zero_point"], zeros["b_zero_point"]
            expected = (a.astype(int) - left_zero) @ (np.asarray(right, int) - right_zero)
            np.testing.assert_array_equal(repeated(right, **zeros), expected)
    with pytest.raises(TypeError):
        repeated(kept, a_zero_point=one, misspelt=two)
    out[...] = 1  # a 0-d array is a number, which is read before anything is written
    inside = out.view(np.uint8)[0, 0, ...]
    assert_array_equal(pc.gemmlowp(a, b, a_zero_point=inside, out=out), (a.astype(int) - 1) @ b)


def test_a_repeated_tiny_call_allocates_new_results():
    results = [pc.add(np.full(8, n, np.uint8), 1) for n in range(5)]
    assert [each[0] for each in results] == [1, 2, 3, 4, 5]
    listed = pc.pipeline(lambda a: [pc.add(a, 1), pc.add(a, 2)])
    assert [listed(each)[1][0] for each in results] == [3, 4, 5, 6, 7]


def test_a_repeated_tiny_call_checks_each_of_several_outputs():
    src = np.arange(20, dtype=np.uint8).reshape(4, 5)
    expected = pc.sobel(src)
    gx, gy = np.zeros((2, 4, 5), np.int16)
    for _ in range(4):
        result = pc.sobel(src, out=(gx, gy))
    assert result.gx is gx
    assert result.gy is gy
    np.testing.assert_array_equal(result, expected)
    for wrong in [(gx, gx), (gx,), (gx, gy[:3]), (gx, gy, gy.copy()), (gx, None)]:
        for _ in range(3):
            pc.sobel(src, out=(gx, gy))
        with pytest.raises((TypeError, ValueError), match="out"):
            pc.sobel(src, out=wrong)
