"""Recurrent layers and Fourier transforms. tests/oracles has the cells' other options."""

import numpy as np
import pytest

from support.one_operator import cell_inputs, check, floats, run


@pytest.mark.parametrize("sequences", [1, 29])
@pytest.mark.parametrize(
    ("operator", "options"),
    [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})],
)
def test_cells(operator, options, sequences):
    inputs = cell_inputs(operator, sequences=sequences, width=37)
    inputs[4] = None
    stored = (1, 2, 3) if sequences == 1 else ()
    check(operator, *inputs, outputs=2, hidden_size=37, stored=stored, **options)


@pytest.mark.parametrize("operator", ["GRU", "LSTM"])
def test_each_direction_stops_at_each_sequences_end(operator):
    x, *weights, lengths, first = cell_inputs(operator, directions=2)[:6]
    y, last = run(operator, x, *weights, lengths, first, direction="bidirectional", outputs=2)
    for side, at in np.ndindex(2, 3):
        own = [each[side, None] for each in weights]
        steps = x[: lengths[at], at, None][:: 1 - 2 * side]
        alone, end = run(operator, steps, *own, None, first[side, None, at, None], outputs=2)
        np.testing.assert_allclose(
            y[: lengths[at], side, at], alone[:: 1 - 2 * side, 0, 0], atol=1e-5
        )
        np.testing.assert_allclose(last[side, at], end[0, 0], atol=1e-5)
        assert not y[lengths[at] :, side, at].any()
    for bad in 6, -1:
        with pytest.raises(IndexError):
            run(operator, x, *weights, np.int32([1, bad, 1]), direction="bidirectional")


@pytest.mark.parametrize(
    ("length", "dtype"), [(1, "f4"), (30, "f4"), (1000, "f4"), (521, "f8"), (1042, "f4")]
)
def test_transforms_of_any_length(length, dtype):
    for parts, inverse, onesided in (1, 0, 1), (2, 0, 0), (2, 1, 0), (2, 1, 1):
        x = floats(600, 2, parts).astype(dtype)
        check("DFT", x, length, 0, inverse=inverse, onesided=onesided)


def test_a_long_transform_is_not_quadratic():
    """Its matrix would take 32 GiB."""
    check("DFT", floats(1, 1 << 16, 1))


@pytest.mark.parametrize(("step", "length"), [(5, 20), (7, 16), (16, 16), (30, 8)])
def test_frames(step, length):
    check("STFT", floats(2, 101, 1), step, floats(length), stored=(1, 2))
    check("STFT", floats(1, 101, 2), step, None, length, onesided=0)


def test_a_phase_can_be_found_by_dividing():
    (spectrum,) = run("DFT", np.full((1, 20, 1), -1, "f4"), onesided=1)
    assert spectrum[0, 0, 1] > 0
    assert spectrum[0, -1, 1] != 0


def test_mel_filters():
    for bands, length in (80, 400), (40, 64):
        check("MelWeightMatrix", bands, length, 16000, np.float32(20), np.float32(7600))
