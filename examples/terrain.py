"""Shade a photo as if its brightness were the height of a landscape, in plain NumPy."""

import argparse
import timeit

import numpy as np
from numpy.typing import NDArray
from photos import add_photo_arguments, read_photo, write_picture

import pycompute as pc

Pixels = NDArray[np.uint8]
SUN_BEARING, SUN_HEIGHT = 5.5, 0.7  # in radians


def shaded(photo: Pixels) -> Pixels:
    height = photo.sum(axis=2, dtype=np.float32) / 40
    east = height[1:-1, 2:] - height[1:-1, :-2]
    south = height[2:, 1:-1] - height[:-2, 1:-1]
    slope, aspect = np.arctan(np.hypot(east, south)), np.arctan2(south, -east)
    light = np.cos(slope) * SUN_HEIGHT + np.sin(slope) * np.cos(SUN_BEARING - aspect)
    return np.clip(photo[1:-1, 1:-1] * (0.3 + light)[..., None], 0, 255).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    arguments = parser.parse_args()
    photo, fused = read_photo(arguments.image), pc.pipeline(shaded)

    ours = min(timeit.repeat(lambda: fused(photo), number=1, repeat=10))
    theirs = min(timeit.repeat(lambda: shaded(photo), number=1, repeat=3))
    relief = fused(photo)
    worst = np.abs(relief.astype(int) - shaded(photo)).max(initial=0)
    print(fused.explain(photo))
    print(f"with the decorator {ours * 1e3:.2f} ms, without it {theirs * 1e3:.2f} ms")
    print(f"{theirs / ours:.1f} times as fast; no level differs by more than {worst}")
    write_picture(arguments.output / "terrain.png", relief)


if __name__ == "__main__":
    main()
