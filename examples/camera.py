"""Turn NV12 frames into RGB, an edge mask and a motion mask, with one fused pipeline."""

import argparse
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from photos import add_photo_arguments, read_photo, write_picture

import pycompute as pc

HEIGHT, WIDTH = 1080, 1920
FRAMES = 12
PATCH, SPEED = 300, 24  # the side of the moving square, and its pixels for each frame


class Analysis(NamedTuple):
    rgb: Any
    edges: Any
    motion: Any


def edge_mask(gray: Any, level: int) -> Any:
    gx, gy = pc.sobel(pc.gaussian_blur(gray))
    return pc.threshold(pc.magnitude(gx, gy), level)


def analyse(frame: Any, previous: Any, *, level: int = 40) -> Analysis:
    luma, earlier = (pc.channel_extract(each, "y", format="nv12") for each in (frame, previous))
    change = pc.box_blur(pc.absdiff(luma, earlier), size=5)
    return Analysis(
        pc.color_convert(frame, "nv12", "rgb"),
        edge_mask(luma, level),
        pc.dilate(pc.threshold(change, 8), size=5),
    )


def film(photo: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    """NV12 frames in which a piece of the photo slides across it."""
    scene = pc.resize(photo, (HEIGHT, WIDTH))
    patch = pc.resize(photo, (PATCH, PATCH), interpolation="area")
    frames = []
    for index in range(FRAMES):
        picture = scene.copy()
        picture[80:, 80 + SPEED * index :][:PATCH, :PATCH] = patch
        frames.append(pc.color_convert(picture, "rgb", "nv12"))
    return frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    parser.add_argument("--laps", type=int, default=20, help="times to play the frames")
    arguments = parser.parse_args()
    frames = film(read_photo(arguments.image))
    kernel = pc.pipeline(analyse).configure(frames[1], frames[0])
    print(kernel)

    pairs = list(zip(frames[1:], frames, strict=False)) * max(arguments.laps, 1)
    start = time.perf_counter()
    for frame, previous in pairs:
        kernel.bind(frame, previous)
        kernel.run()
    rate = len(pairs) / (time.perf_counter() - start)

    if not all(map(np.array_equal, kernel.out, analyse(*pairs[-1]))):
        raise SystemExit("the pipeline and its steps disagree")
    print(f"{WIDTH}x{HEIGHT} on {pc.get_num_threads()} threads: {rate:.0f} frames per second")
    for name, pixels in kernel.out._asdict().items():
        write_picture(arguments.output / f"camera_{name}.png", pixels)


if __name__ == "__main__":
    main()
