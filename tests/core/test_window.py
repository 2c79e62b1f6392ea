import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pycompute import Window
from pycompute._pycompute import window_with_steps


def test_a_window_is_a_value():
    window = Window((2, 10), [0, np.int64(4)])
    assert (window.shape, window.slices) == ((8, 4), (slice(2, 10), slice(0, 4)))
    assert window == pickle.loads(pickle.dumps(window)) != Window((2, 10))
    assert len({window, Window((2, 10), (0, 4))}) == 1
    assert repr(window) == "Window((2, 10), (0, 4))"
    with pytest.raises(AttributeError):
        window.steps = (2, 2)


def test_slices_are_relative_and_clamped():
    window = Window((10, 20), (5, 9))
    assert window[2:5] == Window((12, 15), (5, 9))
    assert window[-3:, 1:99] == Window((17, 20), (6, 9))
    assert window[..., :1] == Window((10, 20), (5, 6))
    assert window[7:3].shape == (0, 4)


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        (lambda: Window((3, 2)), ValueError),
        (lambda: Window((-1, 2)), ValueError),
        (lambda: Window((0, 2**63)), ValueError),
        (lambda: Window(*[(0, 1)] * 17), ValueError),
        (lambda: Window(0, 2), TypeError),
        (lambda: Window((0, 2.0)), TypeError),
        (lambda: Window((0, 9))[::2], ValueError),
        (lambda: Window((0, 9))[:, :], ValueError),
        (lambda: Window((0, 9))[3], TypeError),
        (lambda: Window((0, 9)).split(0), ValueError),
        (lambda: Window((0, 9)).split(1.5), TypeError),
    ],
)
def test_bad_windows_are_refused(attempt, error):
    with pytest.raises(error):
        attempt()


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4)), max_size=3), st.integers(1, 40))
def test_split_tiles_the_window_at_its_steps(axes, count):
    shape, steps = tuple(length for length, _ in axes), tuple(step for _, step in axes)
    pieces = window_with_steps([(0, length) for length in shape], steps).split(count)
    covered = np.zeros(shape, int)
    for piece in pieces:
        covered[piece.slices] += 1
        assert all(part.start % step == 0 for part, step in zip(piece.slices, steps, strict=True))
    assert (covered == 1).all()
    assert 1 <= len(pieces) <= count


def test_split_prefers_rows_and_then_goes_on_to_columns():
    assert [piece.shape for piece in Window((0, 9), (0, 4)).split(3)] == [(3, 4)] * 3
    assert [piece.shape for piece in Window((0, 2), (0, 4)).split(4)] == [(1, 2)] * 4
