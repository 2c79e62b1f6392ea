"""The host's time for tiny work on a device. It needs no peer: `python -m benchmarks.gpu.host`."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import to_device

import pycompute as pc

ROUNDS, BURST = 40, 100

Work = Callable[[Any], object]


def _workloads(queue: cl.CommandQueue) -> dict[str, tuple[Work, Sequence[Any]]]:
    """Each with the numbers to give it in turn, if it takes any."""
    a, b, out = (to_device(queue, np.ones((32, 32), np.uint8)) for _ in range(3))
    x, y = (to_device(queue, np.ones((32, 32), np.float32)) for _ in range(2))
    kernel, scaled = pc.add.configure(a, b, out=out), pc.multiply.configure(a, b, scale=0.3)
    kernel.run()
    (launch,) = kernel._on_device.recipe().launches
    raw, size, group = launch.kernel(), launch.size, launch.group
    floats = np.random.default_rng(0).uniform(0.6, 0.9, ROUNDS * BURST).tolist()
    levels = [1 + n % 250 for n in range(ROUNDS * BURST)]
    matrices = [[[n, 0.1, 2.0], [-0.1, n, n]] for n in floats]
    return {
        "A bare enqueue": (lambda _: cl.enqueue_nd_range_kernel(queue, raw, size, group), ()),
        "`run()`": (lambda _: kernel.run(), ()),
        "`add(a, b, out=)`": (lambda _: pc.add(a, b, out=out), ()),
        "`add(a, b)`": (lambda _: pc.add(a, b), ()),
        "`add(a, number)`": (lambda n: pc.add(a, n, out=out), levels),
        "`threshold`, level": (lambda n: pc.threshold(a, n, out=out), levels),
        "`multiply`, scale": (lambda n: pc.multiply(a, b, scale=n, out=out), floats),
        "`convert`, offset": (
            lambda n: pc.convert(a, "float32", scale=0.3, offset=n, out=y),
            floats,
        ),
        "`gemm`, alpha": (lambda n: pc.gemm(x, x, alpha=n, out=y), floats),
        "`box_blur`, border value": (lambda n: pc.box_blur(a, border_value=n, out=out), levels),
        "`gaussian_blur`, sigma": (lambda n: pc.gaussian_blur(a, size=5, sigma=n, out=out), floats),
        "`warp_affine`, matrix": (lambda m: pc.warp_affine(a, m, (32, 32), out=out), matrices),
        "`bind(scale=)`": (lambda n: scaled.bind(scale=n), floats),
    }


def host_times(queue: cl.CommandQueue) -> dict[str, list[float]]:
    """The best seconds of each workload with the same number, and with fresh ones if it has any."""
    workloads, best = _workloads(queue), {}
    for start, (name, (work, numbers)) in itertools.product(
        range(0, ROUNDS * BURST, BURST), workloads.items()
    ):
        fresh = numbers[start : start + BURST]
        bursts = [[fresh[0]] * BURST, fresh] if fresh else [[None] * BURST]
        times = best.setdefault(name, [math.inf] * len(bursts))
        for index, burst in enumerate(bursts):
            began = time.perf_counter()
            for number in burst:
                work(number)
            times[index] = min(times[index], (time.perf_counter() - began) / BURST)
            queue.finish()
    return best


def summary(queue: cl.CommandQueue) -> str:
    each = [
        f"{name} {' / '.join(f'{seconds * 1e6:.1f}' for seconds in times)}"
        for name, times in host_times(queue).items()
    ]
    return f"The host's time in µs, with the same number / a fresh one: {'; '.join(each)}."


if __name__ == "__main__":
    print(summary(cl.CommandQueue(cl.create_some_context(interactive=False))))
