"""Which inline PTX a device can build. Both its card and its driver must have an instruction."""

import re
from typing import NamedTuple

import pyopencl as cl


class Ptx(NamedTuple):
    """The least compute capability and PTX version of each are from NVIDIA's PTX ISA manual."""

    # shfl.sync (3.0, PTX 6.0); prmt, ex2, fma.rm, mad.lo and ld.global.cs (2.0, PTX 2.0 or less)
    basics: bool = False
    dp4a: bool = False  # 6.1, PTX 5.0
    no_allocate: bool = False  # ld.global.nc.L1::no_allocate (7.0, PTX 7.4)
    mma_f64: bool = False  # mma.sync.aligned.m16n8k4 for float64 (9.0, PTX 7.8)
    mma_tf32: bool = False  # mma.sync.aligned.m16n8k8 for TF32 (8.0, PTX 7.0)


# The first release of the driver that has each version.
_DRIVER_WITH_PTX_6_0, _DRIVER_WITH_PTX_7_4, _DRIVER_WITH_PTX_7_8 = 384, 470, 520


def has_nvidias_driver(device: cl.Device) -> bool:
    """PoCL and Mesa drive NVIDIA's cards too."""
    return device.platform.name == "NVIDIA CUDA"


def ptx_of(device: cl.Device) -> Ptx:
    """A device that does not say what it is gets none."""
    if not has_nvidias_driver(device) or "cl_nv_device_attribute_query" not in device.extensions:
        return Ptx()
    capability = device.compute_capability_major_nv, device.compute_capability_minor_nv
    release = re.match(r"\d+", device.driver_version)
    driver = int(release[0]) if release else 0
    # The kernels pass addresses in 64-bit registers.
    if capability < (3, 0) or driver < _DRIVER_WITH_PTX_6_0 or device.address_bits != 64:
        return Ptx()
    return Ptx(
        basics=True,
        dp4a=capability >= (6, 1),
        no_allocate=capability >= (7, 0) and driver >= _DRIVER_WITH_PTX_7_4,
        # PTX leaves the order of its sums open. Only Hopper is known to keep that of the terms.
        mma_f64=capability == (9, 0) and driver >= _DRIVER_WITH_PTX_7_8,
        # It leaves subnormals open too, and on many cards three such products are slower than one.
        mma_tf32=capability == (9, 0) and driver >= _DRIVER_WITH_PTX_7_8,
    )
