"""Arrays with the same values in awkward places."""

import ctypes
import mmap

import numpy as np

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
MARGIN = 0xA5


def beside_guard_page(array, *, at_end):
    """A copy that starts just after, or ends just before, a page that cannot be touched."""
    page = mmap.PAGESIZE
    usable = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, usable + 2 * page), np.uint8)
    for guard in (0, usable + page):
        assert _libc.mprotect(memory.ctypes.data + guard, page, 0) == 0
    start = page + usable - array.nbytes if at_end else page
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _placed(view, array):
    view[...] = array
    return view


def padded(array):
    """A copy whose rows are apart, with MARGIN in every byte of `.base` between them."""
    if array.ndim == 0:
        return array.copy()
    axis = min(array.ndim - 1, 1)
    shape = [length + 5 * (index <= axis) for index, length in enumerate(array.shape)]
    base = np.empty(shape, array.dtype)
    base.view(np.uint8)[...] = MARGIN
    return _placed(base[(slice(2, -3),) * (axis + 1)], array)


def margins_intact(view):
    if view.base is None:
        return True
    base = view.base
    if view.dtype == bool:  # which would store any MARGIN as 1
        view = view.view(np.uint8)
    kept = view.copy()
    view[...] = np.full(view.itemsize, MARGIN, np.uint8).view(view.dtype)[0]
    intact = (base.view(np.uint8) == MARGIN).all()
    view[...] = kept
    return intact


def upside_down(array):
    return np.array(array[::-1], order="C")[::-1] if array.ndim > 1 else array.copy()


def every_other(array):
    return _placed(np.zeros((*array.shape, 2), array.dtype)[..., 1], array)


def backwards(array):
    return np.array(array[..., ::-1], order="C")[..., ::-1] if array.ndim else array.copy()


def fortran(array):
    return np.array(array, order="F")


def unaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)
    return _placed(memory[1:].view(array.dtype).reshape(array.shape), array)


def record_field(array):
    records = np.zeros(array.shape, [("tag", "u1"), ("value", array.dtype)])
    return _placed(records["value"], array)


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def first_slice(array, axis):
    return array[(*[slice(None)] * axis, slice(1))] if axis < array.ndim else array


KERNEL_LAYOUTS = [padded, upside_down]
CALL_LAYOUTS = [every_other, backwards, fortran, unaligned, record_field, byte_swapped]


def map_arrays(function, value, kind=np.ndarray):
    """Apply a function to each array in nested tuples, lists and dicts."""
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, dict):
        return {name: map_arrays(function, item, kind) for name, item in value.items()}
    if isinstance(value, tuple | list):
        items = [map_arrays(function, item, kind) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value


def arrays_in(value, kind=np.ndarray):
    found = []
    map_arrays(found.append, value, kind)
    return found


def scribbled(array):
    """An array of the same shape and dtype that is unlikely to be a right result."""
    return np.full(array.nbytes, 0x5A, np.uint8).view(array.dtype).reshape(array.shape)


def assert_identical(actual, expected, context=""):
    """The same shapes, dtypes and values; any NaN equals any other."""
    for got, wanted in zip(arrays_in(actual), arrays_in(expected), strict=True):
        same = got.shape == wanted.shape and got.dtype == wanted.dtype
        if not same or got.tobytes() != wanted.tobytes():
            native = got.astype(got.dtype.newbyteorder("="))
            np.testing.assert_array_equal(native, wanted, strict=True, err_msg=str(context))
