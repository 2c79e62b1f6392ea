"""Finding a page in a photo, and making it flat, black and white."""

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

Pixels = NDArray[np.uint8]
Points = NDArray[np.number]
SHRINK = 4


def area(polygon: Points) -> float:
    x, y = polygon.T.astype(float)
    return abs(x[:-1] @ y[1:] - y[:-1] @ x[1:] + x[-1] * y[0] - y[-1] * x[0]) / 2


def largest_quad(edges: Pixels) -> Points:
    """Its corners, clockwise from the top left."""
    for contour in sorted(pc.contours(edges), key=area, reverse=True):
        length = np.hypot(*(contour - np.roll(contour, 1, 0)).T).sum()
        quad = pc.simplify_polygon(contour, 0.02 * length)
        if len(quad) == 4:
            down, across = quad.sum(1), quad[:, 1] - quad[:, 0]
            return quad[[down.argmin(), across.argmin(), down.argmax(), across.argmax()]]
    raise ValueError("no page found")


@pc.pipeline
def outline(gray: Pixels) -> Pixels:
    shape = [round(side / SHRINK) for side in gray.shape]
    small = pc.resize(gray, shape, interpolation="area")
    return pc.dilate(pc.canny(pc.gaussian_blur(small, size=5), 75, 200))


@pc.pipeline
def flatten(gray: Pixels, matrix: NDArray[np.float64], shape: tuple[int, int]) -> Pixels:
    """White wherever the page is not much darker than its surroundings."""
    flat = pc.warp_perspective(gray, matrix, shape)
    surroundings = pc.gaussian_blur(flat, size=31, sigma=5, border="replicate")
    return (pc.subtract(surroundings, flat) < 10) * np.uint8(255)


def scanner(rgb: Pixels, height: int = 2339, width: int = 1654) -> Pixels:
    gray = pc.color_convert(rgb, "rgb", "gray")
    page = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
    matrix = pc.homography(largest_quad(outline(gray)) * SHRINK, np.array(page))
    return flatten(gray, matrix, (height, width))
