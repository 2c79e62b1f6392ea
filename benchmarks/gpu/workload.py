"""How a family describes what to measure on a GPU."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
import torch
from pyopencl.array import Array, to_device

import pycompute as pc
from benchmarks.workload import Size

torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True


@functools.cache
def queue() -> cl.CommandQueue:
    """On the device that PYOPENCL_CTX names."""
    return cl.CommandQueue(cl.create_some_context(interactive=False))


def random(dtype: str, *shape: int) -> torch.Tensor:
    """Normal floats, or integers over the whole range. They are drawn where the peers want them."""
    kind = getattr(torch, dtype)
    if kind.is_floating_point:
        return torch.randn(shape, dtype=kind, device="cuda")
    return torch.randint(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype=kind, device="cuda")


def _ours(value: Any) -> Any:
    if isinstance(value, pc.SparseMatrix):
        return value.to_device(queue())
    if isinstance(value, tuple | list):
        return type(value)(map(_ours, value))
    if isinstance(value, torch.Tensor):
        value = value.cpu().numpy()
    return to_device(queue(), value) if isinstance(value, np.ndarray) else value


def _first(result: Any) -> Any:
    return _first(result[0]) if isinstance(result, tuple | list) else result


def _as_torch(result: Any) -> torch.Tensor:
    first = _first(result)
    return torch.as_tensor(first.get() if isinstance(first, Array) else first, device="cuda")


def _bytes_in(value: Any) -> int:
    if isinstance(value, pc.SparseMatrix):  # as CSR with 32-bit indices
        return len(value._storage.csr.values) * (value.dtype.itemsize + 4) + 4 * value.shape[0]
    if isinstance(value, tuple | list):
        return sum(map(_bytes_in, value))
    return getattr(value, "nbytes", 0)


@dataclass
class Workload:
    """One kernel of ours, and the peers that compute the same thing.

    Arrays and matrices among `args` are copied to our device. A peer returns a torch or CuPy array.
    """

    operation: Any
    args: tuple[Any, ...]
    peers: dict[str, Callable[[], Any]]
    options: dict[str, Any] = field(default_factory=dict)
    tolerance: float = 0  # the largest difference of the first result from a peer's

    def __post_init__(self) -> None:
        self.args = _ours(self.args)
        self.kernel = self.operation.configure(*self.args, **self.options)
        self.moved = _bytes_in((self.args, self.kernel.out))

    def check(self) -> None:
        self.kernel.run()
        ours = _as_torch(self.kernel.out).double()
        for name, peer in self.peers.items():
            error = (ours - _as_torch(peer()).reshape(ours.shape)).abs().max().item()
            if not error <= self.tolerance:
                raise ValueError(f"{self.operation.__name__} differs from {name} by {error}")


class Called(Workload):
    """For a function that cannot be configured, since its work depends on the values."""

    def __post_init__(self) -> None:
        self.args = _ours(self.args)
        run = functools.partial(self.operation, *self.args, **self.options)
        self.kernel = SimpleNamespace(run=run, out=run()[0])
        self.moved = _bytes_in((self.args, self.kernel.out))


class InPlace(Workload):
    """It writes into its first `written` arguments, so it is called and not configured."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], written: int) -> None:
        self.operation, self.args = pc.pipeline(function), _ours(args)
        self.peers = {"torch": functools.partial(function, *args)}
        self.options, self.tolerance = {}, 1e-5
        run = functools.partial(self.operation, *self.args)
        self.kernel = SimpleNamespace(run=run, out=self.args[0])
        self.moved = _bytes_in((self.args, self.args[:written]))


def beside_the_cpu(operation: Any, *args: Any, tolerance: float = 0, **options: Any) -> Workload:
    """For work that no GPU peer does: our own kernel on all of the host's cores is the peer."""
    on_cpu = operation.configure(*args, **options)

    def peer() -> Any:
        on_cpu.run()
        return on_cpu.out

    peers = {f"ours on {pc.get_num_threads()} CPU cores": peer}
    return Workload(operation, args, peers, options, tolerance)


@dataclass(frozen=True)
class Benchmark:
    family: str
    name: str
    size: str
    make: Callable[[], Workload]

    @property
    def label(self) -> str:
        return f"{self.family}: {self.name}, {self.size}"


BENCHMARKS: list[Benchmark] = []

Maker = Callable[..., Workload]


def benchmark(name: str, sizes: Iterable[Size], **fixed: Any) -> Callable[[Maker], Maker]:
    """Register a function from a size to a workload."""

    def register(make: Maker) -> Maker:
        family = make.__module__.rpartition(".")[2].partition("_")[0]
        for size in sizes:
            sized = functools.partial(make, size, **fixed)
            BENCHMARKS.append(Benchmark(family, name, "x".join(map(str, size)), sized))
        return make

    return register
