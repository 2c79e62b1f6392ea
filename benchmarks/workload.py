"""How a family describes what to measure."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

Size = tuple[int, ...]


def arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from arrays_in(item)
    elif hasattr(value, "__array__"):
        yield np.asarray(value)


@dataclass
class Workload:
    """One call of ours, and the peers that compute the same thing into preallocated outputs."""

    operation: Any
    args: tuple[Any, ...]
    peers: dict[str, Callable[[], Any]]
    options: dict[str, Any] = field(default_factory=dict)
    out: Any = None  # shared with the peers where they can, since its address sways the caches
    tolerance: float = 0  # the largest difference from a peer
    agree: Callable[[Any, Any], bool] | None = None  # for results that need more than a tolerance
    streamed: tuple[np.ndarray, ...] = ()  # what the limit must read, beyond the arguments
    flops: float = 0  # float32 operations; a float64 one counts twice
    facts: dict[str, Any] = field(default_factory=dict)  # to store with its row

    def __post_init__(self) -> None:
        self.kernel = self.operation.configure(*self.args, **self.options, out=self.out)
        self.call = partial(self.operation, *self.args, **self.options, out=self.kernel.out)

    def check(self) -> None:
        ours = copy.deepcopy(self.call())
        for name, peer in self.peers.items():
            if not (self.agree or self._close)(ours, peer()):
                raise SystemExit(f"{self.operation.__name__} disagrees with {name}")

    def _close(self, ours: Any, theirs: Any) -> bool:
        return all(
            np.allclose(a, b.reshape(a.shape), rtol=0, atol=self.tolerance)
            for a, b in zip(arrays_in(ours), arrays_in(theirs), strict=True)
        )


class AllocatingWorkload(Workload):
    """A call without `out`, for results of unknown length, or peers that must allocate."""

    def __post_init__(self) -> None:
        self.call = partial(self.operation, *self.args, **self.options)
        self.kernel = SimpleNamespace(run=self.call, out=())


@dataclass(frozen=True)
class Benchmark:
    family: str
    name: str
    size: Size
    make_sized: Callable[[Size], Workload]
    usual: bool
    typical: bool
    stress: bool
    power: int

    def make(self) -> Workload:
        return self.make_sized(self.size)

    def make_tenfold(self) -> Workload:
        return self.make_sized((round(self.size[0] * 10 ** (1 / self.power)), *self.size[1:]))

    @property
    def size_label(self) -> str:
        return "x".join(map(str, self.size))

    @property
    def label(self) -> str:
        return f"{self.family}: {self.name}, {self.size_label}"


BENCHMARKS: list[Benchmark] = []

Maker = Callable[..., Workload]


def benchmark(
    name: str,
    sizes: Iterable[Size],
    /,
    *,
    typical: bool = False,
    stress: bool = False,
    power: int = 1,
    **fixed: Any,
) -> Callable[[Maker], Maker]:
    """Register a function from a size to a workload. The first size is the usual one.

    A `typical` work stands for its operation in profiles and in the growth. A `stress` input, such
    as noise, counts in no mean. The work grows with this `power` of a size's first number.
    """

    def register(make: Maker) -> Maker:
        family = make.__module__.rpartition(".")[2].partition("_")[0]
        for index, size in enumerate(sizes):
            usual = index == 0
            BENCHMARKS.append(
                Benchmark(
                    family,
                    name,
                    size,
                    partial(make, **fixed),
                    usual,
                    usual and typical,
                    stress,
                    power,
                )
            )
        return make

    return register
