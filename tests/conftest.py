import gc
import os

import pytest
from hypothesis import HealthCheck, settings

import pycompute as pc
from support.effort import EMULATED, ISAS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# None of these depends on the host's CPU, and an emulator has memory of its own.
collect_ignore = ["opencl", "dask", "stress"] if EMULATED else []


def pytest_addoption(parser):
    parser.addoption("--expect-isa", help="fail unless import chose this instruction set")


def pytest_configure(config):
    expected = config.getoption("--expect-isa")
    if expected and pc.isa() != expected:
        raise pytest.UsageError(f"expected {expected}, but import chose {pc.isa()}")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through thousands of tests


def pytest_report_header():
    return f"pycompute: {pc.isa()} of {pc.available_isas()}, from {os.path.dirname(pc.__file__)}"


@pytest.fixture(autouse=True)
def _restore_settings():
    isa, threads = pc.isa(), pc.get_num_threads()
    yield
    pc.set_isa(isa)
    pc.set_num_threads(threads)


@pytest.fixture(autouse=True, scope="session")
def _own_tuning_store(tmp_path_factory):
    os.environ["PYCOMPUTE_CACHE_DIR"] = str(tmp_path_factory.mktemp("tuning"))


@pytest.fixture(params=ISAS)
def isa(request):
    pc.set_isa(request.param)
    return request.param
