"""The work-group sizes that the tuner tries for a kernel of the user's own."""

from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from pycompute._backends.opencl.lowering.launch import is_legal_group, usual_groups
from pycompute._backends.opencl.lowering.settings import Choice
from pycompute._backends.opencl.runtime.device import Device
from pycompute._graph.tensors import Shape

DRIVERS_CHOICE: Choice = ()


def choice_name(kernel: object, size: Shape) -> str:
    """Its `config_id` is only the function's name, so the class and the size are stored too."""
    return f"{type(kernel).__name__}.group_for_{'x'.join(map(str, size))}"


def can_launch(kernel: cl.Kernel, size: Shape, group: Sequence[int], device: Device) -> bool:
    """Such a kernel need not check its bounds, so the groups must cover the size exactly."""
    is_legal = is_legal_group(group, device, device.group_limit(kernel))
    return is_legal and not any(n % step for n, step in zip(size, group, strict=True))


def candidates_for(kernel: cl.Kernel, size: Shape, device: Device) -> list[Choice]:
    info = cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
    required: Any = kernel.get_work_group_info(info, device.handle)
    if any(required):
        return [tuple(required[: len(size)])]
    usual = [each for each in usual_groups(len(size)) if can_launch(kernel, size, each, device)]
    return [DRIVERS_CHOICE, *usual]
