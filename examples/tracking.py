"""Find corners in a photo, and follow them through frames whose motion is known."""

import argparse
import time

import numpy as np
from numpy.typing import NDArray
from photos import add_photo_arguments, read_photo, write_picture
from PIL import Image, ImageDraw

import pycompute as pc

FRAMES, LEVELS, CORNERS = 12, 4, 300
LONGEST_SIDE = 1280  # a larger photo is shrunk, or its motion would outrun the pyramid
TURN, ZOOM, SHIFT = 0.004, 1.002, (2.6, -1.3)  # for each frame; radians and pixels


def motion(frame: int, height: int, width: int) -> NDArray[np.float64]:
    """The matrix from the photo to a frame: it turns and grows about its centre, and slides."""
    cos, sin = np.cos(TURN * frame), np.sin(TURN * frame)
    linear = ZOOM**frame * np.array([[cos, -sin], [sin, cos]])
    centre = np.array([width, height]) / 2
    return np.column_stack([linear, centre - linear @ centre + frame * np.array(SHIFT)])


def follow(frames: list[NDArray[np.uint8]], corners: NDArray[np.float32]) -> NDArray[np.float32]:
    """The place of each corner in each frame, or NaN once it is lost."""
    places = [corners]
    previous = pc.gaussian_pyramid(frames[0], LEVELS)
    for frame in frames[1:]:
        current = pc.gaussian_pyramid(frame, LEVELS)
        points, found, _ = pc.optical_flow(previous, current, places[-1], levels=LEVELS)
        points[~found] = np.nan  # which is never found again
        places.append(points)
        previous = current
    return np.stack(places, axis=1)


def draw(picture: NDArray[np.uint8], tracks: NDArray[np.float32]) -> NDArray[np.uint8]:
    image = Image.fromarray(picture)
    pen = ImageDraw.Draw(image)
    for track in tracks:
        x, y = track[-1]
        pen.line(track.ravel().tolist(), "lime")
        pen.ellipse((x - 2, y - 2, x + 2, y + 2), "yellow")
    return np.array(image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    arguments = parser.parse_args()
    photo = read_photo(arguments.image)
    if (excess := max(photo.shape) / LONGEST_SIDE) > 1:
        smaller = [max(round(side / excess), 1) for side in photo.shape[:2]]
        photo = pc.resize(photo, smaller, interpolation="area")
    size = photo.shape[:2]
    matrices = [motion(frame, *size) for frame in range(FRAMES)]
    film = [pc.warp_affine(photo, matrix, size, border="reflect101") for matrix in matrices]
    frames = [pc.color_convert(picture, "rgb", "gray") for picture in film]

    corners = pc.harris_corners(frames[0], quality=0.001, max_corners=CORNERS).points
    start = time.perf_counter()
    tracks = follow(frames, corners)
    milliseconds = (time.perf_counter() - start) * 1000 / (FRAMES - 1)
    tracks = tracks[np.isfinite(tracks[:, -1, 0])]
    if not len(tracks):
        raise SystemExit(f"{arguments.image} has no corner that can be followed")

    truth = np.stack([tracks[:, 0] @ matrix[:, :2].T + matrix[:, 2] for matrix in matrices], axis=1)
    error = np.median(np.linalg.norm(np.diff(tracks - truth, axis=1), axis=2))
    drift = np.median(np.linalg.norm((tracks - truth)[:, -1], axis=1))
    print(f"followed {len(tracks)} of {len(corners)} corners, in {milliseconds:.2f} ms a frame")
    print(f"median error {error:.3f} pixels a frame, adding up to {drift:.3f} over {FRAMES} frames")
    write_picture(arguments.output / "tracking.png", draw(film[-1], tracks))


if __name__ == "__main__":
    main()
