"""Every way in which a tile can lie in memory, with no byte to spare on either side."""

import numpy as np
import pytest

import pycompute as pc
from support.arrays import beside_guard_page
from support.numpy_oracle import assert_same, through_kernel

VIEWS = {
    "reversed": lambda x: x[::-1, ::-1, ::-1],
    "colours": lambda x: x[..., :3],
    "later colours": lambda x: x[..., 1:],
    "swapped colours": lambda x: x[..., ::-1],
    "alpha": lambda x: x[..., 3],
    "every other": lambda x: x.reshape(-1)[1::2],
    "every third, backwards": lambda x: x.reshape(-1)[::-3],
    "mirrored": lambda x: x[:, ::-1],
    "repeated alpha": lambda x: np.broadcast_to(x[..., 3:], x.shape),
    "repeated row": lambda x: np.broadcast_to(x[-1, :, 3], (9, x.shape[1])),
    "repeated column": lambda x: np.broadcast_to(x[:, -1:, 3], x.shape[:2]),
}


def counting(shape, dtype):
    return (np.arange(np.prod(shape)) % 101).astype(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("at_end", [False, True])
def test_views_of_pixels(dtype, at_end, isa):
    for name, view in VIEWS.items():
        x = view(beside_guard_page(counting((7, 67, 4), dtype), at_end=at_end))
        assert_same(through_kernel(lambda x: x + x, x), x + x, context=name)


@pytest.mark.parametrize("length", [1, 31, 33, 63, 65, 129, 255, 257, 1030])
def test_rows_of_any_length_in_lanes_of_every_size(length, isa):
    def mixed(small, single):
        wide = np.where((small > 50) & (single < 70), np.floor(single) % 7, small * 0.5)
        return (wide + small).astype("f4") - (small + small >> 1)

    arrays = [counting((5, length + 1), each) for each in ("u1", "f4")]
    arrays = [beside_guard_page(each, at_end=True)[:, 1:] for each in arrays]
    assert_same(through_kernel(mixed, *arrays), mixed(*arrays))
    for function in (lambda x, y: (x + y).sum(axis=1), lambda x, y: (y - x * 3).argmin(axis=1)):
        assert_same(through_kernel(function, *arrays), function(*arrays))


@pytest.mark.parametrize("length", [20, 64, 100, 1100])
def test_the_output_may_be_an_input(length):
    def function(x):
        return np.floor(x / 3) % 5 + x

    x = counting((length,), "f4")
    expected = function(x)
    pc.pipeline(function).configure(x, out=x).run()
    assert_same(x, expected)
