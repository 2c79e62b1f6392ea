"""`python -m pycompute`: what is installed, and how fast it multiplies."""

import timeit
from collections.abc import Callable

import numpy as np

import pycompute as pc


def _microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=30)) * 1e6


def _main() -> None:
    print(f"pycompute {pc.__version__}")
    print(f"ISA: {pc.isa()} (available: {', '.join(pc.available_isas())})")
    print(f"threads: {pc.get_num_threads()}")

    a, b = np.random.default_rng(0).integers(0, 256, (2, 1080, 1920), np.uint8)
    out, wide = np.empty_like(a), np.empty(a.shape, np.uint16)

    def with_numpy() -> None:
        np.multiply(a, b, out=wide, dtype=np.uint16)
        np.add(wide, 127, out=wide)
        np.floor_divide(wide, 255, out=wide)

    ours = _microseconds(lambda: pc.multiply(a, b, scale=1 / 255, out=out))
    theirs = _microseconds(with_numpy)
    if not np.array_equal(out, wide):
        raise SystemExit("multiply does not agree with NumPy")
    print(
        f"1080p uint8 multiply by 1/255: {ours:.0f} us, NumPy {theirs:.0f} us"
        f" ({theirs / ours:.1f}x), same result"
    )


if __name__ == "__main__":
    _main()
