"""Absurd sizes are refused before the work starts, or take no work."""

import numpy as np
import pytest

import pycompute as pc

A = np.ones((5, 5), np.uint8)


def hollow(*shape):
    return np.empty(shape, np.float32)


def many_small_gradients():
    x = hollow(2**40, 0, 0)
    pc.MatrixBinaryKernel(pc.activation_gradient).configure(x, x, "relu", hollow(2**40, 0))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: pc.concatenate([A] * 10_001), "10001 arrays; the most is 10000"),
        (lambda: pc.reshape(A, range(10**10)), "shape must have one entry for each axis"),
        (lambda: pc.permute(A, range(10**10)), "axes must have one entry for each axis"),
        (lambda: pc.Window((0, 2**40)).split(2**40), r"n must be at most 2\*\*24"),
        (lambda: pc.sobel(np.broadcast_to(A[:1, :1, None], (1, 1, 2**32))), r"2\*\*24 channels"),
        (many_small_gradients, r"at most 2\*\*20 matrices"),
    ],
)
def test_what_is_beyond_a_limit_is_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_small_window_splits_by_any_number():
    assert len(pc.Window((0, 2**40), steps=[2**38]).split(2**70)) == 4


def test_vast_filters_without_channels_give_zeros():
    x, weights = hollow(1, 1, 1, 0), hollow(1, 2**20 - 1, 2**16 - 1, 0)
    result = pc.deconv2d(x, weights, padding=(2**19 - 1, 2**15 - 1))
    assert result.tolist() == [[[[0]]]]
