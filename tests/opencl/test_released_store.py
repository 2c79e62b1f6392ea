"""What a released `tune` has stored still applies."""

import json
from pathlib import Path

import numpy as np
import pytest

import pycompute as pc
from pycompute._backends.opencl.runtime.device import device_of
from pycompute._backends.opencl.tuning.former_names import with_present_names
from pycompute._backends.opencl.tuning.identity import general_id
from support.device import moving_matrices, queue, to_device
from support.mock_device import mock_device, nvidia
from support.tunable import CALLS, DEVICES, U8

STORE = Path(__file__).parents[1] / "data" / "tuning" / "tuning.json"
STORED = json.loads(STORE.read_text())["devices"]


@pytest.mark.parametrize("facts", DEVICES.values(), ids=DEVICES.keys())
def test_every_stored_choice_is_used(facts, monkeypatch):
    monkeypatch.setenv("PYCOMPUTE_CACHE_DIR", str(STORE.parent))
    used = set()
    with mock_device(facts) as device:
        for operation, call in CALLS:
            kernel = call(moving_matrices(operation.configure), to_device)
            chosen = kernel._on_device.recipe().chosen
            used |= {(general_id(kernel.config_id()), *each) for each in chosen.items()}
    lost = [
        (config_id, name)
        for config_id, choices in STORED[device.key].items()
        for name, choice in with_present_names(choices).items()
        if (general_id(config_id), name, tuple(choice)) not in used
        and not (config_id.startswith("conv2d") and name.startswith("reshape."))  # now a view
    ]
    assert not lost, "\n".join(map(str, lost))


@pytest.mark.parametrize(
    ("operation", "shapes", "name"),
    [
        (pc.conv2d, [(32, 14, 14, 256), (256, 3, 3, 256)], "conv2d.tile_64x64"),
        (pc.gemm, [(1024, 1024)] * 2, "gemm_f32.tile_64x128"),
        (pc.gemm, [(2048, 2048)] * 2, "gemm_f32.tile_64x128"),
    ],
)
def test_a_stored_tile_outranks_later_defaults(operation, shapes, name):
    arrays, tile = [to_device(np.ones(shape, np.float32)) for shape in shapes], (128, 64, 8, 8, 8)
    with mock_device(nvidia(90, "580") | {"max_compute_units": 132}):
        binding = operation.configure(*arrays)._on_device
        binding.change(binding.settings._replace(choices={name: tile}))
        assert binding.recipe().chosen[name] == tile


def test_a_real_device_runs_with_it(tmp_path, monkeypatch):
    name, key = next(iter(STORED)), device_of(queue().context, queue()).key
    (tmp_path / STORE.name).write_text(STORE.read_text().replace(name, key))
    monkeypatch.setenv("PYCOMPUTE_CACHE_DIR", str(tmp_path))
    kernel = pc.add.configure(to_device(U8), to_device(U8))
    kernel.run()
    np.testing.assert_array_equal(kernel.out.get(), 2)
    (launch,) = kernel._on_device.recipe().launches
    assert list(launch.group) == STORED[name][kernel.config_id()]["add_u8.map_group"]
