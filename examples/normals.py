"""Estimate the normals of a point cloud from each point's neighbours, and draw them."""

import argparse
import timeit
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from photos import write_picture
from PIL import Image, ImageDraw

import pycompute as pc

Points = NDArray[np.float32]
RING, TUBE, NOISE = 1.0, 0.4, 3e-4  # the radii of a torus, and the scanner's error
NEIGHBOURS, SIDE, TILT = 16, 720, 1.0


def scanned_torus(around: int, across: int) -> tuple[Points, Points]:
    """A grid of noisy points, such as a scanner gives, and their true normals."""
    rng = np.random.default_rng(0)
    u, v = np.indices((around, across)) + rng.uniform(-0.4, 0.4, (2, around, across))
    u, v = u * 2 * np.pi / around, v * 2 * np.pi / across
    centres = RING * np.stack([np.cos(u), np.sin(u), 0 * u], axis=-1)
    normals = np.stack([np.cos(u) * np.cos(v), np.sin(u) * np.cos(v), np.sin(v)], axis=-1)
    points = centres + TUBE * normals + rng.normal(0, NOISE, normals.shape)
    cosine, sine = np.cos(TILT), np.sin(TILT)
    tilt = np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]])
    return (points @ tilt).astype(np.float32), (normals @ tilt).astype(np.float32)


def neighbourhoods(grid: Points) -> Points:
    """Each point's nearest neighbours, among those within two steps of the scan."""
    steps = [(i, j) for i in range(-2, 3) for j in range(-2, 3)]
    near = np.stack([np.roll(grid, step, (0, 1)) - grid for step in steps], axis=2)
    near = near.reshape(-1, len(steps), 3)
    nearest = (near * near).sum(axis=2).argsort(axis=1)[:, :NEIGHBOURS]
    return np.take_along_axis(near, nearest[..., None], axis=1)


@pc.pipeline
def principal_axes(near: Any) -> Any:
    """The first is the direction in which the neighbours spread least: the normal."""
    centred = near - near.mean(axis=1, keepdims=True)
    return pc.eigh(pc.gemm(pc.permute(centred, (0, 2, 1)), centred)).vectors


def numpy_axes(near: Points) -> Any:
    centred = near - near.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred.swapaxes(1, 2) @ centred)[1]


def drawn(points: Points, normals: Points) -> NDArray[np.uint8]:
    """Points take their normals' colours, and a few get a needle. The viewer looks down z."""
    picture = Image.new("RGB", (SIDE, SIDE), "white")
    pen = ImageDraw.Draw(picture)
    roots, tips = (SIDE * (0.5 + at[:, :2] / (3.2, -3.2)) for at in (points, points + normals / 12))
    colours = (127.5 * (1 + normals)).astype(int)
    radius = 2 * SIDE / len(points) ** 0.5
    for k in points[:, 2].argsort():
        pen.ellipse([*(roots[k] - radius), *(roots[k] + radius)], fill=tuple(colours[k]))
        if k % 61 == 0:
            pen.line([*roots[k], *tips[k]], fill="black")
    return np.array(picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("--output", type=Path, default=Path("build"), help="folder for pictures")
    arguments = parser.parse_args()
    across = max(round(max(arguments.points * TUBE / RING, 0) ** 0.5), 8)
    grid, truth = scanned_torus(round(across * RING / TUBE), across)
    near, truth = neighbourhoods(grid), truth.reshape(-1, 3)

    normals = principal_axes(near)[..., 0]
    cosines = (normals * truth).sum(axis=1)
    normals *= np.sign(cosines)[:, None]  # a plane has two sides, and a scanner knows which it saw
    error = np.degrees(np.arccos(abs(cosines).clip(max=1))).mean()
    ours = min(timeit.repeat(lambda: principal_axes(near), number=1, repeat=10))
    theirs = min(timeit.repeat(lambda: numpy_axes(near), number=1, repeat=2))
    print(f"{len(normals)} normals, on average {error:.2f} degrees from the true ones")
    print(f"they take {ours * 1e3:.1f} ms, NumPy {theirs * 1e3:.1f} ms: {theirs / ours:.1f}x")
    write_picture(arguments.output / "normals.png", drawn(grid.reshape(-1, 3), normals))


if __name__ == "__main__":
    main()
