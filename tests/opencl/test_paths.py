"""Every path that a case can take through the launchers, and every value that it gives a define."""

from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pytest

from cases import CASES
from pycompute._backends.opencl.runtime.device import device_of
from pycompute.cl import GPUTarget
from support.arrays import padded
from support.calls import check_against_the_cpu
from support.device import moving_matrices, queue, sample, to_device, to_host
from support.paths import covering


class Setting(NamedTuple):
    size: tuple[int, int]
    layout: Any
    target: GPUTarget
    windows: int


SETTINGS = [
    Setting((37, 150), np.copy, GPUTarget.CPU, 1),
    Setting((37, 150), padded, GPUTarget.NVIDIA, 2),
    Setting((16, 512), np.copy, GPUTarget.NVIDIA, 1),
    Setting((1, 1), np.copy, GPUTarget.GENERIC, 1),
]


def configured(case, call, setting):
    """A kernel and its windows. `set_target` would also build the device's own programs."""
    with mock.patch.object(device_of(queue().context, queue()), "target", setting.target):
        kernel = call(
            moving_matrices(case.operation.configure), lambda a: to_device(setting.layout(a))
        )
        kernel.set_target(setting.target)
    is_cut = setting.windows > 1 and kernel.is_parallelisable()
    return kernel, kernel.window().split(setting.windows) if is_cut else [None]


def rehearse(variant):
    kernel, windows = configured(*variant)
    for window in windows:
        kernel._on_device.recipe(window)


def family_of(case):
    return case.calls.__module__.removeprefix("cases.")


@pytest.mark.parametrize(
    "family", sample(dict.fromkeys(map(family_of, CASES.values())), quick=["features_fast"])
)
def test_each_path_gives_the_right_result(family):
    variants = [
        (case, call, setting)
        for case in CASES.values()
        if family_of(case) == family
        for setting in SETTINGS
        for call in case.at(*setting.size)
    ]
    for case, call, setting in covering(variants, rehearse):
        kernel, windows = configured(case, call, setting)
        for window in windows:
            kernel.run(window)
        check_against_the_cpu(case, call, to_host(kernel.out))
