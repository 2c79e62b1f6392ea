from functools import partial

import torch

from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import AllocatingWorkload, Size, Workload, benchmark
from examples import kalman


@benchmark("Kalman step, 6 states", [(100_000,), (1000,)], typical=True)
def kalman_step(size: Size) -> Workload:
    z = normal("float32", *size, 1, 3)
    args = (*kalman.step(*kalman.start(*size), z), z)
    model = [torch.from_numpy(each) for each in kalman.MODEL]
    peers = {
        "NumPy": partial(kalman.reference_step, *args),
        "torch": partial(kalman.reference_step, *map(torch.from_numpy, args), torch, model),
    }
    return AllocatingWorkload(kalman.step, args, peers, agree=relatively_close(1e-4))
