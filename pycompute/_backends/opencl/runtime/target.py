"""Families of devices that want the same default parameters."""

from enum import StrEnum

import pyopencl as cl


class GPUTarget(StrEnum):
    """The architecture family whose default parameters a kernel uses."""

    GENERIC = "generic"
    CPU = "cpu"
    NVIDIA = "nvidia"
    AMD = "amd"
    INTEL = "intel"
    MALI = "mali"


# PCI vendor ids.
_VENDORS = {
    0x10DE: GPUTarget.NVIDIA,
    0x1002: GPUTarget.AMD,
    0x8086: GPUTarget.INTEL,
    0x13B5: GPUTarget.MALI,
}


def target_of(device: cl.Device) -> GPUTarget:
    if not device.type & cl.device_type.GPU:
        return GPUTarget.CPU if device.type & cl.device_type.CPU else GPUTarget.GENERIC
    if device.name.startswith("Mali"):  # its vendor id is the product's
        return GPUTarget.MALI
    return _VENDORS.get(device.vendor_id, GPUTarget.GENERIC)
