import numpy as np
from scipy import ndimage

import pycompute as pc
from cases import Call, case

TAPS = {
    3: ([1, 2, 1], [-1, 0, 1]),
    5: ([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]),
    7: ([1, 6, 15, 20, 15, 6, 1], [-1, -4, -5, 0, 5, 4, 1]),
}


def canny(src, low, high, *, size=3, norm="l1"):
    def gradient(down, across):
        sums = ndimage.correlate1d(src.astype(float), down, 0, mode="nearest")
        return np.rint(ndimage.correlate1d(sums, across, 1, mode="nearest") / scale)

    scale, (smooth, difference) = 16 if size == 7 else 1, TAPS[size]
    gx, gy = gradient(smooth, difference), gradient(difference, smooth)
    length = np.sqrt(gx * gx + gy * gy) if norm == "l2" else abs(gx) + abs(gy)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(length, 1), src.shape)
    tangent = 13573 / 2**15
    ridges = np.select(
        [abs(gy) < abs(gx) * tangent, abs(gy) > abs(gx) * (tangent + 2), gx * gy < 0],
        [
            (length > around[1, 0]) & (length >= around[1, 2]),
            (length > around[0, 1]) & (length >= around[2, 1]),
            (length > around[0, 2]) & (length > around[2, 0]),
        ],
        (length > around[0, 0]) & (length > around[2, 2]),
    )
    labels, count = ndimage.label(ridges & (length > min(low, high) / scale), np.ones((3, 3)))
    kept = np.zeros(count + 1, np.uint8)
    kept[labels[ridges & (length > max(low, high) / scale)]] = 255
    return kept[labels]


def spiral(height, width):
    """A line of 20s, one pixel wide, that winds inwards from a single 70."""
    image, x, y = np.zeros((height, width), np.uint8), 2, 2
    for inset in range(2, min(height, width) // 2 - 4, 5):
        right, bottom = width - inset, height - inset
        image[y, x:right] = image[y:bottom, right - 1] = image[bottom - 1, inset:right] = 20
        x, y = inset, inset + 5
        image[y:bottom, x] = 20
    image[2, 2] = 70
    return image


@case(pc.canny, canny)
def _(draw):
    src = draw.array("uint8")
    yield Call(src, 200, 900)
    yield Call(src // 64, 7.5, -1, norm="l2")  # with many ties
    yield Call(src, 1500, 6000, size=5, norm=draw.choice(["l1", "l2"]))
    yield Call(src, 15000, 70000.5, size=7, norm=draw.choice(["l1", "l2"]))
