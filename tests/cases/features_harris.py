import numpy as np

import pycompute as pc
from cases import Call, case

SMOOTHING = {3: [1, 2, 1], 5: [1, 4, 6, 4, 1], 7: [1, 6, 15, 20, 15, 6, 1]}
SLOPE = {3: [-1, 0, 1], 5: [-1, -2, 0, 2, 1], 7: [-1, -4, -5, 0, 5, 4, 1]}


def correlate(image, down, across):
    for taps in (down, across):
        padded = np.pad(image, [(len(taps) // 2,) * 2, (0, 0)], "reflect")
        image = sum(tap * padded[i : i + len(image)] for i, tap in enumerate(taps)).T
    return image


def harris_score(src, *, block=3, size=3, k=0.04):
    image, box = src / (2 ** (size - 1) * block * 255), [1] * block
    gx = correlate(image, SMOOTHING[size], SLOPE[size])
    gy = correlate(image, SLOPE[size], SMOOTHING[size])
    xx, xy, yy = (correlate(each, box, box) for each in (gx * gx, gx * gy, gy * gy))
    return xx * yy - xy * xy - k * (xx + yy) ** 2


def harris_corners(src, *, quality=0.01, min_distance=10, max_corners=1000, **options):
    """Starts from our scores, since their last bits settle the order."""
    scores, (height, width) = pc.harris_score(src, **options), src.shape
    padded = np.pad(scores, 1, constant_values=np.inf)
    around = np.max([padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)], axis=0)
    level = max(scores.max(), 0) * np.float32(quality)
    places = np.flatnonzero((scores == around) & (scores > level))
    places = places[np.argsort(scores.flat[places], kind="stable")[::-1]]

    reach = int(min(min_distance, height + width))
    disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) < min_distance
    covered, kept = np.zeros((height + 2 * reach, width + 2 * reach), bool), []
    for y, x in np.transpose(np.divmod(places, width)).tolist():
        if not covered[y + reach, x + reach]:
            covered[y : y + len(disc), x : x + len(disc)] |= disc
            kept.append((x, y))
    points = np.array(kept[:max_corners], np.intp).reshape(-1, 2)
    return points.astype(np.float32), scores[points[:, 1], points[:, 0]], np.int64(len(kept))


def checkerboard(shape, side):
    y, x = np.indices(shape) // side
    return ((x + y) % 2 * 255).astype(np.uint8)


@case(pc.harris_score, harris_score)
def _(draw):
    for block, size in [(3, 3), (2, 5), (draw.choice([1, 4, 5, 9]), 7), (draw.choice([10, 13]), 3)]:
        call = Call(draw.array(np.uint8), block=block, size=size, k=draw.choice([0.04, 0.1]))
        yield call.within(1e-5 * 16 ** (size // 2 - 2))


@case(pc.harris_corners, harris_corners)
def _(draw):
    yield Call(draw.array(np.uint8), min_distance=4.5, max_corners=300)
    yield Call(checkerboard(draw.shape, 8), max_corners=40)
    yield Call(draw.array(np.uint8), quality=0.2, min_distance=0, max_corners=7, block=2)
