"""Devices that exist only on paper: kernels are configured for them, and never built or run."""

import contextlib
from types import SimpleNamespace
from unittest import mock

import pyopencl as cl

from pycompute._backends.opencl.runtime import device as _device
from support.device import queue

_FLOATS = cl.device_fp_config
CPU = {
    "name": "Paper",
    "platform": SimpleNamespace(name="Paper"),
    "driver_version": "1",
    "type": cl.device_type.CPU,
    "vendor_id": 0,
    "extensions": "cl_khr_fp64",
    "address_bits": 64,
    "max_work_group_size": 1024,
    "max_work_item_sizes": (1024, 1024, 64),
    "local_mem_size": 48 << 10,
    "max_compute_units": 4,
    "max_mem_alloc_size": 1 << 30,
    "single_fp_config": _FLOATS.DENORM | _FLOATS.CORRECTLY_ROUNDED_DIVIDE_SQRT,
}


def nvidia(capability, driver):
    return CPU | {
        "platform": SimpleNamespace(name="NVIDIA CUDA"),
        "driver_version": driver,
        "type": cl.device_type.GPU,
        "vendor_id": 0x10DE,
        "extensions": "cl_khr_fp64 cl_nv_device_attribute_query",
        "compute_capability_major_nv": capability // 10,
        "compute_capability_minor_nv": capability % 10,
    }


class _Kernel:
    num_args = mock.ANY

    def set_arg(self, idx, value):
        pass

    _set_arg_buf = set_arg


class MockDevice(_device.Device):
    def __init__(self, facts):
        handle = SimpleNamespace(**facts) if isinstance(facts, dict) else facts
        super().__init__(queue().context, handle)
        self.requests = []  # the file, name and defines of each kernel that was asked for

    def compiled(self, file, name, defines):
        self.requests.append((file, name, defines))
        return _device.Compiled(None, name, [_Kernel()])

    def group_limit(self, kernel):
        return self.max_group


@contextlib.contextmanager
def mock_device(facts):
    """It stands in for the device of every array. The facts may be a real device's."""
    device = MockDevice(facts)
    with mock.patch.object(_device, "_device", return_value=device):
        yield device
