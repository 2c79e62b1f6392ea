"""Work under ever larger memory caps: it gives a MemoryError or the result, and then works.

Each attempt is a child of a process that has run nothing, so it has no memory to reuse.
"""

import argparse
import ctypes
import os
import resource
import sys
import traceback
from functools import partial

import numpy as np

import pycompute as pc
from cases import CASES
from stress.watch import used_memory
from support.arrays import arrays_in, assert_identical, map_arrays, scribbled

HEADROOMS = [0, *(2**power for power in range(17, 31))]
WORKED, FAULT, RAN_OUT = range(3)
M_MMAP_THRESHOLD = -3


def kinds_of_allocation():
    """Each makes a function that needs mostly one kind, once its inputs exist."""
    image, square = np.ones((1000, 1500), np.uint8), np.ones((400, 400))
    weights, wide = pc.constant(np.ones((2000, 300), np.float32)), np.ones((3, 300_000), np.uint8)
    counts = pc.pipeline(lambda each: pc.histogram(pc.add(each, 1)))
    order = 100_000
    csr = np.ones(order), np.arange(order), np.arange(order + 1), (order, order)
    dots = np.tile(np.uint8([[1, 0], [0, 0]]), (300, 500))
    return {
        "outputs": lambda: pc.sobel(image),
        "copies": lambda: pc.histogram(image.T),
        "temporaries": lambda: counts(image),
        "scratch": lambda: pc.solve(square + np.eye(400), square[0]),
        "workers' scratch": lambda: pc.resize(wide, (2, 100), interpolation="area"),
        "extra": lambda: pc.regions(dots, max_regions=1),
        "packing": lambda: pc.fully_connected(np.ones((9, 300), np.float32), weights),
        "sparse layouts": lambda: pc.SparseMatrix(*csr).T @ csr[0],
    }


def _attempt(function, headroom, out):
    before = map_arrays(np.copy, out)
    _, most = unlimited = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used_memory("VmSize") + headroom, most))
    try:
        result = function()
    except MemoryError:
        result = None
    finally:
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
    if result is None:
        assert_identical(out, before, "a call that ran out of memory wrote")
    else:
        result = map_arrays(np.copy, result)
    afterwards = map_arrays(np.copy, function())
    pc.set_num_threads(1)
    assert_identical([afterwards, afterwards if result is None else result], [function()] * 2)
    return RAN_OUT if result is None else WORKED


def climb(name, function, out=()):
    """Raise the cap until the work succeeds, and go on to where a few workers' stacks fit."""
    outcomes = []
    for headroom in HEADROOMS:
        if WORKED in outcomes and headroom != 2**24:
            continue
        if not (child := os.fork()):
            try:
                os._exit(_attempt(function, headroom, out))
            except BaseException:
                traceback.print_exc()
                os._exit(FAULT)
        outcomes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        assert outcomes[-1] in (WORKED, RAN_OUT), (name, headroom, outcomes[-1])
    assert WORKED in outcomes, name
    return outcomes.count(RAN_OUT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every-operation", action="store_true")
    given = parser.parse_args()
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 16)  # or freed memory would be headroom
    pc.set_num_threads(4)
    failures = 0
    for name, function in kinds_of_allocation().items():
        failures += (count := climb(name, function))
        assert count, f"no cap was too low for {name}"
    for name, case in CASES.items() if given.every_operation else ():
        call = next(iter(case.at(131, 1031)))
        infos = arrays_in(call(case.operation.validate), pc.TensorInfo)
        out = tuple(scribbled(np.empty(each.shape, each.dtype)) for each in infos)
        failures += climb(name, partial(call, case.operation, out=out), out)
    print(f"{failures} attempts ran out of memory, and all recovered")


if __name__ == "__main__":
    sys.exit(main())
