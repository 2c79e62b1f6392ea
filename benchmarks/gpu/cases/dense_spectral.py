"""`eigh` and `svd`. A size is the number of matrices and their order."""

from functools import partial

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

SIZES = [(100_000, 3), (100_000, 8), (10_000, 16), (1000, 32)]


class BySingularValues(Workload):
    """The signs of singular vectors are arbitrary."""

    def check(self) -> None:
        self.kernel.run()
        ours = torch.as_tensor(self.kernel.out.s.get(), device="cuda")
        torch.testing.assert_close(ours, self.peers["torch"]().S, rtol=0, atol=self.tolerance)


# cuSOLVER fails on a batch of 100,000.
@benchmark("eigh float32", [(min(count, 10_000), order) for count, order in SIZES])
def eigh(size: Size) -> Workload:
    a = random("float32", *size, size[1])
    return Workload(pc.eigh, (a,), {"torch": partial(torch.linalg.eigh, a)}, tolerance=1e-3)


@benchmark("svd float32", SIZES)
def svd(size: Size) -> Workload:
    a = random("float32", *size, size[1])
    peers = {"torch": partial(torch.linalg.svd, a, full_matrices=False)}
    return BySingularValues(pc.svd, (a,), peers, tolerance=1e-3)
