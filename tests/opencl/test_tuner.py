"""tune(), and its store."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import pycompute as pc
from pycompute._backends.opencl import families
from pycompute._backends.opencl.runtime.device import device_of
from pycompute._backends.opencl.tuning import benches as _benches
from pycompute._backends.opencl.tuning import former_names
from pycompute._backends.opencl.tuning import store as _store
from pycompute._backends.opencl.tuning import tuner as _tuner
from pycompute.cl import CLKernel, tune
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
    real, clock = families.launcher_of("add"), SimpleNamespace(now=0.0, tried=[])
    costs = {USUAL: 0.1, WRONG: 0.01, QUICK: 0.05, SLOW: 10, (5,): 1}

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
        cost = costs[bench._binding.recipe().chosen["add_u8.rigged"]]
        clock.now += cost * runs
        return cost

    monkeypatch.setitem(families._launchers, "add", launcher)
    monkeypatch.setattr(_benches.Bench, "_sample", sample)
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


def stored(store):
    (entries,) = json.loads(store.read_text())["devices"].values()
    (entry,) = entries.values()
    return entry


@pytest.mark.parametrize(
    ("before", "seconds", "after", "gain"),
    [(QUICK, 5, QUICK, 1), (SLOW, 1e-9, SLOW, 1), (SLOW, 90, QUICK, 200), (WRONG, 1e-9, USUAL, 1)],
)
def test_a_stored_winner_stays_unless_it_is_beaten(rigged, store, before, seconds, after, gain):
    write(store, {"add_u8.rigged": before, "for_other_strides": [7]})
    assert tune(doubling(), seconds=seconds) == pytest.approx(gain)
    assert stored(store) == {"add_u8.rigged": list(after), "for_other_strides": [7]}


def test_a_winner_under_a_former_name_applies_until_it_is_beaten(rigged, store, monkeypatch):
    monkeypatch.setitem(former_names.PRESENT_NAMES, "plus_u8", "add_u8")
    write(store, {"plus_u8.rigged": SLOW})
    assert tune(doubling(), seconds=90) == pytest.approx(200)
    assert stored(store) == {"plus_u8.rigged": list(SLOW), "add_u8.rigged": list(QUICK)}
    doubling()
    assert rigged.tried[-1] == QUICK


def store_group(store, config_id, name):
    entries = {device_of(queue().context, queue()).key: {config_id: {name: [32, 1, 1]}}}
    store.parent.mkdir(exist_ok=True)
    store.write_text(json.dumps({"version": 1, "devices": entries}))


@pytest.mark.parametrize(
    ("stored_scale", "applies"),
    [(",scale=0.3", True), (",scale=0.7", True), (",scale=0.125", False), ("", False)],
)
def test_a_winner_applies_to_all_numbers_that_its_program_serves(store, stored_scale, applies):
    a, name = to_device(A[:999]), "multiply_f64.map_group"
    store_group(store, f"multiply(a=uint8[999],b=uint8[999]{stored_scale})->uint8[999]", name)
    for scale in 0.7, 0.3:
        kernel = pc.multiply.configure(a, a, scale=scale)
        assert (kernel._on_device.recipe().chosen[name] == (32, 1, 1)) == applies
        assert f"scale={scale})" in kernel.config_id()
    kernel.bind(scale=0.9)
    assert "scale=0.9)" in kernel.config_id()


def test_a_pipelines_winner_applies_under_another_digest_and_number(store):
    a, name = to_device(A), "add_u8.map_group"
    store_group(store, "brighter_0123456789abcdef(x=uint8[4096],by=9)->uint8[4096]", name)

    @pc.pipeline
    def brighter(x, by):
        return pc.add(x, by)

    assert brighter.configure(a, 5)._on_device.recipe().chosen[name] == (32, 1, 1)
    assert brighter.configure(a, a)._on_device.recipe().chosen[name] != (32, 1, 1)


def test_calls_take_up_a_new_winner_whichever_number_it_was_found_for(rigged, store):
    a = to_device(A[:777])
    tune(pc.add.configure(a, 3), seconds=1e-9)
    tune(pc.add.configure(a, 4), seconds=1e-9)
    pc.add(a, 3)
    assert rigged.tried[-1] == USUAL
    tune(pc.add.configure(a, 3), seconds=5)
    rigged.tried.clear()
    pc.add(a, 5)
    assert rigged.tried == [QUICK]


def test_a_winner_that_was_stored_meanwhile_stays(store):
    _store.save("device", "id", {"size": (1,)}, {})
    _store.save("device", "id", {"size": (2,)}, {"size": (3,)})
    assert stored(store) == {"size": [1]}


@pytest.mark.parametrize(("seconds", "hint"), [(1e-9, (8,)), (5, None)])
def test_a_hint_stays_unless_it_is_beaten(rigged, seconds, hint):
    kernel = doubling()
    kernel.set_lws_hint(8)
    tune(kernel, seconds=seconds)
    assert kernel.lws_hint() == hint


def test_a_matrix_kernel_is_tuned(store):
    a = to_device(np.ones((8, 8), np.float32))
    kernel = pc.MatrixBinaryKernel(pc.gemm, primary_shape=(3, 4), secondary_shape=(4, 5))
    with pytest.raises(RuntimeError, match="not configured"):
        tune(kernel)
    kernel.configure(a, a)
    assert tune(kernel, seconds=1e-9) == 1
    assert stored(store)
    assert not kernel.out.get().any()
    kernel.run()
    assert (kernel.out.get() == 4).all()


class Increment(CLKernel):
    """It is wrong in groups of 64."""

    SOURCE = """kernel void increment(global uchar *a, long stride, long step, long offset) {
      a[offset + get_global_id(0) * step] += 1 + (get_local_size(0) == 64);
    }"""

    def __init__(self):
        program = device_of(queue().context, queue())._build(self.SOURCE)
        super().__init__(cl.Kernel(program, "increment"))
        self.a = to_device(A)
        self.configure(pc.Window((0, A.size)))

    def run(self, window, queue):
        self.add_tensor_argument(0, self.a, window)
        return self.enqueue(queue, window, writes=[self.a])

    def group(self):
        return self._own_group(self._device(), (A.size,))


def test_a_kernel_of_ones_own_is_tuned_and_its_arrays_are_spared(monkeypatch):
    def sample(bench, runs):
        bench._run()
        return {(64,): 1, (32,): 2}.get(kernel.group(), 8)

    monkeypatch.setattr(_benches.Bench, "_sample", sample)
    kernel = Increment()
    assert tune(kernel, seconds=60) == 4
    assert kernel.group() == Increment().group() == (32,)
    kernel.run(kernel.window(), queue())
    np.testing.assert_array_equal(kernel.a.get(), A + 1)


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
    "text",
    [
        b'{"version": 1, "devices": {"my GPU": {"id": {"a": [1]}},}}',
        b'{"version": 2, "devices": {}}',
        b'{"version": "1", "devices": {}}',
        b'{"version": 1}',
        b"[]",
        b"\xff\xfe\0",
        b"[" * 10**5,
    ],
    ids=lambda text: str(text[:30]),
)
def test_a_store_that_cannot_be_read_costs_warnings_and_is_left_alone(store, text):
    store.parent.mkdir()
    store.write_bytes(text)
    with pytest.warns(UserWarning, match="ignoring"):
        kernel = doubling()
    with pytest.warns(UserWarning, match="left as it was"):
        tune(kernel, seconds=1e-9)
    assert store.read_bytes() == text


def test_an_odd_entry_in_the_way_is_left_alone(store):
    write(store, "a note")
    with pytest.warns(UserWarning, match="left as it was"):
        tune(doubling(), seconds=1e-9)
    assert stored(store) == "a note"


def test_everything_else_about_a_store_is_kept(store, tmp_path):
    target, odd = tmp_path / "shared.json", {"version": 1, "note": 1, "devices": {"old": [2]}}
    target.write_text(json.dumps(odd))
    target.chmod(0o660)
    store.parent.mkdir()
    store.symlink_to(target)
    _store.save("new", "id", {"size": (3,)}, {})
    odd["devices"]["new"] = {"id": {"size": [3]}}
    assert json.loads(target.read_text()) == odd
    assert target.stat().st_mode & 0o777 == 0o660
    assert _store.load("new", "id") == {"size": (3,)}


def test_an_unwritable_store_costs_a_warning(store):
    store.parent.write_text("a file where the folder should be")
    kernel = doubling()
    with pytest.warns(UserWarning, match="cannot store"):
        tune(kernel, seconds=1e-9)
    assert group_of(kernel)


def test_writers_at_once_keep_each_others_entries():
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: _store.save("device", f"id{n}", {"size": (n,)}, {}), range(64)))
    assert [_store.load("device", f"id{n}") for n in range(64)] == [
        {"size": (n,)} for n in range(64)
    ]


def test_what_tune_refuses():
    with pytest.raises(TypeError, match="device"):
        tune(pc.add.configure(A, A))
    with pytest.raises(ValueError, match="seconds"):
        tune(doubling(), seconds=float("nan"))
