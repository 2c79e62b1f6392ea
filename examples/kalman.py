"""Predict and update 100,000 Kalman filters at once: points in space with constant velocity."""

import argparse
import timeit
from typing import Any

import numpy as np

import pycompute as pc

STEP_SECONDS, SENSOR_SIGMA, STEPS = 0.1, 0.5, 20

# The state is a position and a velocity, and the sensor sees the position.
F = np.eye(6, dtype=np.float32) + STEP_SECONDS * np.eye(6, k=3, dtype=np.float32)
H = np.eye(3, 6, dtype=np.float32)
Q = np.eye(6, dtype=np.float32) * 1e-3
R = np.eye(3, dtype=np.float32) * SENSOR_SIGMA**2
FT, HT = F.T.copy(), H.T.copy()
MODEL = F, FT, H, HT, Q, R


@pc.pipeline
def step(x: Any, p: Any, z: Any) -> tuple[Any, Any]:
    """States `x` and measurements `z` are rows, (N, 1, 6) and (N, 1, 3)."""
    x, p = pc.gemm(x, FT), pc.gemm(pc.gemm(F, p), FT, Q)
    hp = pc.gemm(H, p)
    gain_t = pc.solve(pc.gemm(hp, HT, R), hp).x
    surprise = pc.gemm(x, HT, z, alpha=-1)
    return pc.gemm(surprise, gain_t, x), pc.gemm(pc.gemm(p, HT), gain_t, p, alpha=-1)


def reference_step(x: Any, p: Any, z: Any, library: Any = np, model: Any = MODEL) -> Any:
    f, ft, h, ht, q, r = model
    x, p = x @ ft, f @ p @ ft + q
    hp = h @ p
    gain_t = library.linalg.solve(hp @ ht + r, hp)
    return x + (z - x @ ht) @ gain_t, p - (p @ ht) @ gain_t


def start(count: int) -> tuple[np.ndarray, np.ndarray]:
    """States and covariances that know nothing yet."""
    return np.zeros((count, 1, 6), np.float32), np.tile(
        100 * np.eye(6, dtype=np.float32), (count, 1, 1)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filters", type=int, default=100_000)
    count = max(parser.parse_args().filters, 1)
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((count, 1, 6), np.float32) * 5
    ours = theirs = start(count)
    for _ in range(STEPS):
        truth = truth @ FT
        z = truth[..., :3] + SENSOR_SIGMA * rng.standard_normal((count, 1, 3), np.float32)
        ours, theirs = step(*ours, z), reference_step(*theirs, z)
    difference = max(abs(a - b).max() for a, b in zip(ours, theirs, strict=True))
    if not difference < 1e-2:
        raise SystemExit(f"pycompute and NumPy differ by {difference}")

    kernel = step.configure(*ours, z)
    fast = min(timeit.repeat(kernel.run, number=1, repeat=10))
    slow = min(timeit.repeat(lambda: reference_step(*theirs, z), number=1, repeat=3))
    error = (ours[0] - truth)[..., :3].std()
    print(f"{count} filters agree with NumPy to {difference:.1e} after {STEPS} steps")
    print(f"position error {error:.2f}, from a sensor's {SENSOR_SIGMA}")
    print(f"a step takes {fast * 1e3:.1f} ms, NumPy {slow * 1e3:.1f} ms: {slow / fast:.1f}x")


if __name__ == "__main__":
    main()
