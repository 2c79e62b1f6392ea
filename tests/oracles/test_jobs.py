"""The example jobs give what their originals in OpenCV do."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2]))  # last, so the installed pycompute is tested

from benchmarks.jobs import JOBS


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_a_job_agrees_with_its_original(job):
    job.check(job.make_inputs())
