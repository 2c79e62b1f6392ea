"""The simulation behind the figures for many cores."""

import sys
from pathlib import Path

import numpy as np
import pytest

import pycompute as pc

sys.path.append(str(Path(__file__).parents[2]))  # last, so that the installed pycompute is tested

from benchmarks.scaling.recording import record
from benchmarks.scaling.replay import WAKE_SECONDS, Step, arrivals, replay


@pytest.mark.parametrize(
    ("durations", "threads", "seconds"),
    [([1] * 8, 4, 2), ([1] * 9, 4, 3), ([1] * 8, 2, 4), ([3, 1, 1, 1, 0, 0, 0, 0], 2, 3)],
)
def test_a_step_lasts_as_long_as_its_busiest_thread(durations, threads, seconds):
    assert replay([Step(0, threads, durations)], 4) == [pytest.approx(seconds, abs=1e-3)]


def test_each_thread_wakes_four_more():
    waits = np.array(arrivals(0, [-1] * 22)) / WAKE_SECONDS
    assert waits == pytest.approx([0] + [1] * 4 + [2] * 16 + [3])


@pytest.mark.parametrize(("work", "wakes"), [(10e-6, True), (400e-6, False)])
def test_a_worker_waits_for_as_long_as_it_has_worked(work, wakes):
    _, second = replay([Step(0, 2, [WAKE_SECONDS + work] * 2), Step(300e-6, 2, [1, 1])], 2)
    assert second == pytest.approx(1 + wakes * WAKE_SECONDS, abs=2e-6)


def test_a_recorded_run_is_cut_for_the_threads_and_makes_its_result():
    kernel = pc.add.configure(np.ones((1000, 2048), np.float32), 1)
    recording = record(kernel.run, 16)
    assert (kernel.out == 2).all()
    assert set(recording.threads) == {16}
    assert recording.is_first.sum() == 1
    assert len(recording.durations) % 16 == 0
    assert 0 < recording.durations.sum() < recording.seconds
