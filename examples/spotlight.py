"""Light a photo through a mask, with `multiply` and `blend`."""

import argparse
import timeit

import numpy as np
from numpy.typing import NDArray
from photos import add_photo_arguments, read_photo, write_picture

import pycompute as pc

Pixels = NDArray[np.uint8]
NIGHT = np.array([50, 60, 110], np.uint8)


def spot(height: int, width: int) -> Pixels:
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return pc.convert(np.hypot(x, y), "uint8", scale=-600, offset=540)[..., None]


def with_numpy(photo: Pixels, mask: Pixels) -> Pixels:
    wide, alpha = photo.astype(np.uint16), mask.astype(np.uint16)
    dark = (wide * NIGHT + 127) // 255
    return ((wide * alpha + dark * (255 - alpha) + 127) // 255).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    arguments = parser.parse_args()
    photo = read_photo(arguments.image)
    mask, lit = spot(*photo.shape[:2]), np.empty_like(photo)

    def with_pycompute() -> None:
        pc.multiply(photo, NIGHT, scale=1 / 255, out=lit)
        pc.blend(photo, lit, mask, out=lit)

    ours = min(timeit.repeat(with_pycompute, number=1, repeat=20))
    theirs = min(timeit.repeat(lambda: with_numpy(photo, mask), number=1, repeat=3))
    if not np.array_equal(lit, with_numpy(photo, mask)):
        raise SystemExit("pycompute and NumPy disagree")
    print(f"{photo.shape[1]}x{photo.shape[0]} on {pc.isa()}, {pc.get_num_threads()} threads")
    print(f"pycompute {ours * 1e3:.3f} ms, NumPy {theirs * 1e3:.3f} ms")
    print(f"{theirs / ours:.0f} times as fast, with the same bytes")
    write_picture(arguments.output / "spotlight.png", lit)


if __name__ == "__main__":
    main()
