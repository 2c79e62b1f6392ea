"""Writes tuning.json beside itself, with the `tune` of commit 34bfec3. See README.md."""

import os
from pathlib import Path
from unittest import mock

import pycompute as pc
from pycompute._backends.opencl.tuning import tuner as _tuner
from support.device import moving_matrices, to_device
from support.mock_device import mock_device
from support.tunable import CALLS, DEVICES


def seconds(bench, to_beat):
    """Defaults are slow, since a stored default would prove nothing."""
    recipe = bench.binding.recipe()
    return 2 ** sum(recipe.chosen[name] == legal[0] for name, legal in recipe.candidates.items())


os.environ["PYCOMPUTE_CACHE_DIR"] = str(Path(__file__).parent)
with (
    mock.patch.multiple(_tuner._Bench, seconds=seconds, results=lambda bench: []),
    mock.patch.object(_tuner, "copy_any_layout"),
):
    for facts in DEVICES.values():
        with mock_device(facts):
            for operation, call in CALLS:
                kernel = call(moving_matrices(operation.configure), to_device)
                pc.cl.tune(kernel, seconds=60, progress=False)
