"""Run the seven jobs of examples/jobs on a photo, and draw what each one makes."""

import argparse
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from jobs import arrays, augment, cells, motion, photo, preprocess, scanner
from numpy.typing import NDArray
from photos import add_photo_arguments, read_photo, write_picture

import pycompute as pc

Pixels = NDArray[np.uint8]
SIDE = 480  # of what each job gets, and of its part of the picture


def timed(job: Callable[..., Any], *arguments: Any) -> Any:
    seconds = min(timeit.repeat(lambda: job(*arguments), number=1, repeat=3))
    print(f"{job.__name__:<10} {seconds * 1e3:6.2f} ms")
    return job(*arguments)


def picture_of(values: NDArray[Any]) -> Pixels:
    """Gray or colour, stretched from black to white."""
    values = np.nan_to_num(values.astype(np.float32))
    stretched = pc.convert(values - values.min(), "uint8", scale=255 / (float(np.ptp(values)) or 1))
    rgb = stretched if values.ndim == 3 else pc.color_convert(stretched, "gray", "rgb")
    return pc.resize(rgb, (SIDE, SIDE))


def page_on_a_desk(rgb: Pixels) -> Pixels:
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * SIDE
    slanted = pc.homography(corners, np.array([[200, 120], [760, 170], [840, 850], [110, 800]]))
    return pc.warp_perspective(rgb // 2 + 127, slanted, (2 * SIDE, 2 * SIDE), border_value=20)


def boxes_round_a_moving_patch(rgb: Pixels) -> Pixels:
    frames = np.repeat(rgb[None], 8, axis=0)
    for index, frame in enumerate(frames[1:]):
        frame[100:180, 40 * index :][:, :80] ^= 128
    for x, y, width, height in timed(motion.motion, frames, np.linspace(40, 60, 8))[-1]:
        box = frames[-1, y : y + height, x : x + width]
        box[[0, -1]] = box[:, [0, -1]] = 0, 255, 0
    return frames[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    arguments = parser.parse_args()
    given = read_photo(arguments.image)
    rgb = pc.resize(given, (SIDE, SIDE))
    gray = pc.color_convert(rgb, "rgb", "gray")
    ramp = np.broadcast_to(np.linspace(0, 120, SIDE).astype(np.uint8), gray.shape)
    bands = np.tile(rgb.transpose(2, 0, 1), (4, 1, 1)) * np.uint16(16)
    results = [
        rgb,
        timed(preprocess.preprocess, [given], rgb[..., ::-1])[0][0].transpose(1, 2, 0),
        timed(scanner.scanner, page_on_a_desk(rgb), SIDE, SIDE),
        timed(cells.cells, gray * np.uint16(64))[1],
        boxes_round_a_moving_patch(rgb),
        timed(photo.photo, rgb, np.dstack([rgb[::-1], ramp])),
        timed(arrays.arrays, bands, gray.astype(np.float32), gray & 1)[1],
        timed(augment.augment, rgb[None], SIDE)[0],
    ]
    tiles = [picture_of(each) for each in results]
    write_picture(
        arguments.output / "everyday.png", np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])
    )


if __name__ == "__main__":
    main()
