import os
import platform

import pytest

import pycompute as pc
from pycompute._process.settings import usable_cpus
from support.process import run_python

REPORT = "import pycompute as pc; print(pc.isa(), pc.get_num_threads())"


def test_import_picks_the_best_isa():
    known = {"x86_64": ["scalar", "sse4", "avx2", "avx512"], "aarch64": ["scalar", "neon"]}
    available = list(pc.available_isas())
    assert available == [name for name in known[platform.machine()] if name in available]
    assert (
        run_python("import pycompute as pc; print(pc.isa() == pc.available_isas()[-1])") == "True"
    )


def test_the_environment_sets_the_isa_and_threads():
    isa = pc.available_isas()[0]
    ours = {"PYCOMPUTE_ISA": isa, "PYCOMPUTE_NUM_THREADS": "5", "OMP_NUM_THREADS": "7"}
    assert run_python(REPORT, **ours) == f"{isa} 5"
    assert run_python(REPORT, OMP_NUM_THREADS="7,2").endswith(" 7")
    assert run_python(REPORT, OMP_NUM_THREADS="many").endswith(f" {usable_cpus()}")


@pytest.mark.parametrize("name", ["PYCOMPUTE_ISA", "PYCOMPUTE_NUM_THREADS"])
def test_a_wrong_variable_is_named(name):
    assert f"ValueError: {name} must be" in run_python(REPORT, check=False, **{name: "-1"})


@pytest.mark.parametrize(
    ("setter", "value", "error"),
    [
        (pc.set_isa, "mmx", ValueError),
        (pc.set_isa, 2, TypeError),
        (pc.set_num_threads, 0, ValueError),
        (pc.set_num_threads, 10**30, ValueError),
        (pc.set_num_threads, 1.5, TypeError),
    ],
)
def test_bad_settings_change_nothing(setter, value, error):
    before = pc.isa(), pc.get_num_threads()
    with pytest.raises(error):
        setter(value)
    assert (pc.isa(), pc.get_num_threads()) == before


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        (
            "3:cpu,cpuacct:/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "500", "cpu,cpuacct/cpu.cfs_period_us": "1000"},
            1,
        ),
        (
            "3:cpuacct,cpu:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "2000", "cpu,cpuacct/cpu.cfs_period_us": "1000"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 64),
    ],
)
def test_a_cgroup_quota_limits_the_threads(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(str(tmp_path)) == expected


def test_the_import_loads_no_other_package_than_numpy():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import pycompute
        added = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*sorted(name for name in added - sys.stdlib_module_names if "cython" not in name))
    """
    assert set(run_python(code).split()) <= {"numpy", "pycompute"}


def test_the_command_reports_what_runs():
    report = run_python("import runpy; runpy.run_module('pycompute', run_name='__main__')")
    for part in (pc.__version__, *pc.available_isas(), "threads", "NumPy", "same result"):
        assert part in report


def test_the_package_needs_nothing_that_only_unix_has():
    code = """
        import os, sys
        del os.fork, os.register_at_fork, os.sched_getaffinity
        sys.modules["fcntl"] = sys.modules["resource"] = None
        import numpy as np, pycompute as pc
        print(pc.add(np.ones((999, 999), "u1"), np.ones((999, 999), "u1")).min())
    """
    assert run_python(code) == "2"
