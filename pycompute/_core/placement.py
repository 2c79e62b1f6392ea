"""Whether a call's arrays are on the host or on a device."""

from collections.abc import Sequence

from pycompute._core.tensor import Tensor


def is_on_device(given: Sequence[Tensor], captured: Sequence[Tensor]) -> bool:
    """The plan's own constants, such as numbers and lists, follow the caller's arrays."""
    arrays = [*given, *(each for each in captured if each.on_device or not each.constant)]
    device = next((each for each in arrays if each.on_device), None)
    host = next((each for each in arrays if not each.on_device), None)
    if device is not None and host is not None:
        raise TypeError(
            f"{device.name} is on a device and {host.name} is on the host; nothing is transferred"
            " implicitly, so move one with pyopencl.array.to_device or .get()"
        )
    return device is not None
