"""Choosing a few calls that take every path through the launchers, without building any kernel."""

import os
import sys
from typing import Any, NamedTuple

from pycompute._backends.opencl import families
from support.device import queue
from support.mock_device import mock_device

LAUNCHERS = os.path.dirname(families.__file__)


class Rehearsal(NamedTuple):
    variant: Any
    paths: set  # the launchers' instructions, and each kernel's value of each define
    programs: set


def _rehearse(variant, configure):
    """Coverage counts none of this, since its tracer is replaced meanwhile."""
    paths, programs = set(), set()

    def step(frame, event, _):
        paths.add((id(frame.f_code), frame.f_lasti))
        return step

    def enter(frame, event, _):
        if frame.f_code.co_filename.startswith(LAUNCHERS):
            frame.f_trace_opcodes = True
            return step

    with mock_device(queue().device) as device:
        other = sys.gettrace()
        sys.settrace(enter)
        try:
            configure(variant)
        finally:
            sys.settrace(other)
    for file, name, defines in device.requests:
        values = [(define, str(value)) for define, value in defines.items()]
        paths.update((file, name, *each) for each in values)
        programs.add((file, *values))
    return Rehearsal(variant, paths, programs)


def covering(variants, configure):
    """Some variants that together take every path that any does, with few programs to build."""
    families._load()
    rehearsals = [_rehearse(variant, configure) for variant in variants]
    missing, built, chosen = set().union(*(each.paths for each in rehearsals)), set(), []

    def worth(rehearsal):
        return len(rehearsal.paths & missing) / (len(rehearsal.programs - built) + 0.1)

    while missing:
        rehearsals = [each for each in rehearsals if not missing.isdisjoint(each.paths)]
        best = max(rehearsals, key=worth)
        missing -= best.paths
        built |= best.programs
        chosen.append(best.variant)
    return chosen
