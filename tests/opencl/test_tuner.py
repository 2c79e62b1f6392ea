"""tune(), and its store."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import pycompute as pc
from pycompute.cl import _launchers, _store, _tuner, tune
from pycompute.cl._device import device_of
from support.device import queue, to_device

A = np.arange(4096, dtype=np.uint8)
USUAL, WRONG, UNBUILDABLE, QUICK, SLOW = ((n,) for n in range(5))


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("PYCOMPUTE_CACHE_DIR", str(tmp_path / "store"))
    return tmp_path / "store" / "tuning.json"


@pytest.fixture
def rigged(monkeypatch):
    """`add` gets candidates whose speed and faults are known, under a clock that they advance."""
    real, clock = _launchers.launcher_of("add"), SimpleNamespace(now=0.0, tried=[])
    costs = {USUAL: 0.1, WRONG: 0.01, QUICK: 0.05, SLOW: 10}

    def launcher(job):
        choice = job.choose("rigged", USUAL, [WRONG, UNBUILDABLE, QUICK, SLOW, (5,)])
        clock.tried.append(choice)
        if choice == UNBUILDABLE:
            job.launch("elementwise/map.cl", "map", [], (1,), (1,))
        if choice == WRONG:
            job.window = (slice(0, 64),)
        real(job)
        job.recipe.candidates = {"add_u8.rigged": job.recipe.candidates["add_u8.rigged"]}

    def sample(bench, runs):
        clock.now += costs[clock.tried[-1]] * runs
        return costs[clock.tried[-1]]

    monkeypatch.setitem(_launchers._launchers, "add", launcher)
    monkeypatch.setattr(_tuner._Bench, "_sample", sample)
    monkeypatch.setattr(_tuner, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def doubling():
    a = to_device(A)
    return pc.add.configure(a, a, out=a)


def write(store, choices, version=1):
    entries = {device_of(queue().context, queue()).key: {doubling().config_id(): choices}}
    store.parent.mkdir(exist_ok=True)
    store.write_text(json.dumps({"version": version, "devices": entries}))


def group_of(kernel):
    kernel.run()
    np.testing.assert_array_equal(kernel.out.get(), pc.add(A, A))
    return kernel._on_device.recipe().launches[0].group


def test_tuning_spares_the_arrays_shows_progress_and_is_stored(store, capsys):
    kernel = doubling()
    assert tune(kernel, seconds=1.5) >= 1
    assert "tried" in capsys.readouterr().err
    np.testing.assert_array_equal(kernel.out.get(), A)
    (entries,) = json.loads(store.read_text())["devices"].values()
    stored = tuple(entries[kernel.config_id()]["add_u8.map_group"])
    assert group_of(kernel) == group_of(doubling()) == stored
    assert [each.name for each in store.parent.iterdir()] == [store.name]


def test_the_fastest_right_candidate_wins_and_the_budget_holds(rigged):
    assert tune(doubling(), seconds=5) == 2
    assert {WRONG, UNBUILDABLE, SLOW} < set(rigged.tried)
    assert (5,) not in rigged.tried
    doubling()
    assert rigged.tried[-1] == QUICK


def test_a_version_1_store_is_used(store):
    write(store, {"add_u8.map_group": [32, 1, 1]})
    assert group_of(doubling()) == (32, 1, 1)


def test_a_stored_size_of_128_gives_way_on_a_device_that_takes_32(store, monkeypatch):
    monkeypatch.setattr(device_of(queue().context, queue()), "max_group", 32)
    write(store, {"add_u8.map_group": [128, 1, 1]})
    assert np.prod(group_of(doubling())) <= 32


@pytest.mark.parametrize("value", [[1 << 20, 1, 1], "1) + evil(", [[32], {}], [32.5], None])
def test_a_stored_value_that_is_not_a_candidate_is_ignored(store, value):
    default = group_of(doubling())
    write(store, {"add_u8.map_group": value, "add_u8.work": value})
    assert group_of(doubling()) == default


@pytest.mark.parametrize(
    "text", [b"", b'{"version": 1, "dev', b"[]", b"\xff\xfe\0", b"[" * 10**5, b'{"version": 1}']
)
def test_a_broken_store_costs_a_warning_and_is_replaced(store, text):
    store.parent.mkdir()
    store.write_bytes(text)
    with pytest.warns(UserWarning, match="ignoring"):
        kernel = doubling()
    tune(kernel, seconds=1e-9)
    assert json.loads(store.read_text())["version"] == 1


def test_a_newer_store_is_never_overwritten(store):
    write(store, {}, version=2)
    before = store.read_bytes()
    with pytest.warns(UserWarning, match="newer"):
        tune(doubling(), seconds=1e-9)
    assert store.read_bytes() == before


def test_an_unwritable_store_costs_a_warning(store):
    store.parent.write_text("a file where the folder should be")
    kernel = doubling()
    with pytest.warns(UserWarning, match="cannot store"):
        tune(kernel, seconds=1e-9)
    assert group_of(kernel)


def test_writers_at_once_keep_each_others_entries():
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: _store.save("device", f"id{n}", {"size": (n,)}), range(64)))
    assert [_store.load("device", f"id{n}") for n in range(64)] == [
        {"size": (n,)} for n in range(64)
    ]


def test_what_tune_refuses():
    with pytest.raises(TypeError, match="device"):
        tune(pc.add.configure(A, A))
    with pytest.raises(ValueError, match="seconds"):
        tune(doubling(), seconds=float("nan"))
