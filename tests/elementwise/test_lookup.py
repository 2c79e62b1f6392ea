import numpy as np
import pytest

import pycompute as pc

RNG = np.random.default_rng(0)
TABLE = RNG.permutation(256).astype(np.uint8)


@pytest.mark.parametrize("length", [1, 31, 32, 33, 256, 300])
def test_in_place(isa, length):
    x = np.arange(length).astype(np.uint8)
    expected = TABLE[x]
    np.testing.assert_array_equal(pc.lookup(x, TABLE, out=x), expected)


def test_numbers_and_lists_index_a_table_of_either_length():
    assert pc.lookup(7, TABLE) == TABLE[7]
    assert pc.lookup(7, np.arange(512).reshape(256, 2)).tolist() == [14, 15]
    assert pc.lookup([3, 4], -np.arange(2**16)).tolist() == [-3, -4]


@pytest.mark.parametrize(
    ("dtype", "shape"), [("u1", 255), ("u1", 257), ("u2", 256), ("u1", ()), ("u1", (256, 1, 3))]
)
def test_a_table_of_the_wrong_shape_is_refused(dtype, shape):
    with pytest.raises(ValueError, match="table must have shape"):
        pc.lookup(np.zeros(4, dtype), np.zeros(shape))


def test_signed_indices_are_refused():
    with pytest.raises(TypeError, match="x must be an array of uint8 or uint16"):
        pc.lookup(np.zeros(4, np.int8), TABLE)


def test_it_runs_in_strips():
    @pc.pipeline
    def graded(x):
        return pc.erode(pc.lookup(pc.box_blur(x), TABLE))

    x = RNG.integers(0, 256, (1500, 1100, 3), np.uint8)
    assert "lookup -> uint8[1500, 1100, 3], in strips" in repr(graded.configure(x))
    np.testing.assert_array_equal(graded(x), pc.erode(TABLE[pc.box_blur(x)]))
