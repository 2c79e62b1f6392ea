"""The reference rounds where the kernels do, since a search that fails magnifies any difference."""

import numpy as np

import pycompute as pc
from cases import Call, case
from cases.filters import gaussian_pyramid

F = np.float32


def times(a, fraction):
    return (a * fraction + 2**14) >> 15


def windows(image, corners, window, margin=0):
    """Pixels times -32 around each corner, and which of them are inside the image."""
    cells = np.floor(corners)
    x, y = ((corners - cells) * 2**15).astype(int).T[:, :, None, None]
    rows, columns = (
        cells[:, 1 - axis, None].astype(int) + np.arange(-margin, window[axis] + margin + 1)
        for axis in range(2)
    )
    places, inside = [], []
    for index, length in zip((rows, columns), image.shape, strict=True):
        period = max(2 * length - 2, 1)
        places.append(np.minimum(index % period, -index % period))
        inside.append((index == places[-1])[:, margin : -margin - 1])
    p = image[places[0][:, :, None], places[1][:, None]].astype(int) * 32
    both = times(x, y)
    upper = times(p[:, :-1, :-1], x + y - both - 2**15) + times(p[:, :-1, 1:], both - x)
    lower = times(p[:, 1:, :-1], both - y) + times(p[:, 1:, 1:], -both)
    return upper + lower, inside[0][:, :, None] & inside[1][:, None]


def scharr_x(p):
    d = p[:, :, 2:] - p[:, :, :-2]
    return times(d[:, :-2] + d[:, 2:], 3 << 10) + times(d[:, 1:-1], 10 << 10)


def total(values):
    return values.sum((1, 2)).astype(F)


def search(previous, current, starts, corners, window, iterations, epsilon):
    """Moves the corners, and returns which were found and their errors."""
    patch, inside = windows(previous, starts, window, 1)
    gx, gy = scharr_x(patch) * inside, scharr_x(patch.swapaxes(1, 2)).swapaxes(1, 2) * inside
    xx, xy, yy = total(gx * gx), total(gx * gy), total(gy * gy)
    least = F(1e-4 * 2**20 * np.prod(window))
    textured = (xx > least) & ((xx - least) * (yy - least) > xy * xy)

    def touching():
        return ((corners >= -np.array(window[::-1])) & (corners < current.shape[::-1])).all(1)

    def change(chosen):
        return windows(current, corners[chosen], window)[0] - patch[chosen, 1:-1, 1:-1]

    going, last = textured.copy(), np.full_like(corners, np.inf)
    for _ in range(iterations):
        (i,) = np.nonzero(going & touching())
        if not len(i):
            break
        bx, by = (total(change(i) * each[i]) for each in (gx, gy))
        step = np.stack([xy[i] * by - yy[i] * bx, xy[i] * bx - xx[i] * by], 1)
        step *= 1 / (xx * yy - xy * xy)[i, None]
        small = (step * step).sum(1) <= F(epsilon**2)
        swings = ~small & (abs(step + last[i]) < F(0.01)).all(1)
        corners[i] += np.where(swings[:, None], step / 2, step)
        last[i], going[i] = step, ~(small | swings)
    found, error = textured & touching(), np.zeros(len(starts), F)
    error[found] = total(abs(change(found))) / F(32 * np.prod(window))
    return found, error


def optical_flow(
    previous, current, points, *, window=21, levels=4, iterations=30, epsilon=0.01, initial=None
):
    window = np.broadcast_to(window, 2)
    images = [each[0] if isinstance(each, tuple) else each for each in (previous, current)]
    pairs = list(zip(*(gaussian_pyramid(each, levels) for each in images), strict=True))
    points = points.reshape(-1, 2)
    valid = ((points >= 0) & (points < images[0].shape[::-1])).all(1)
    guesses, half = (points if initial is None else initial)[valid], F(window[::-1] - 1) / 2
    found, error, ends = valid.copy(), np.zeros(len(points), F), points.copy()
    for level, pair in reversed(list(enumerate(pairs))):
        if level == 0 or (pair[0].shape > window).all():
            starts, corners = (each / F(2**level) - half for each in (points[valid], guesses))
            found[valid], error[valid] = search(*pair, starts, corners, window, iterations, epsilon)
            guesses = (corners + half) * F(2**level)
    found[valid] &= ((guesses >= 0) & (guesses <= F(images[0].shape[::-1]) - 1)).all(1)
    ends[found] = guesses[found[valid]]
    return ends, found, np.where(found, error, 0)


@case(pc.optical_flow, optical_flow)
def flows(draw):
    height, width = draw.shape
    coarse = draw.array("uint8", (height // 3 + 2, width // 3 + 2))
    scene = coarse.repeat(3, 0).repeat(3, 1)
    previous, current = scene[:height, 2 : width + 2].copy(), scene[1 : height + 1, :width].copy()
    count = 12 + width // 16
    points = F(draw.rng.uniform(-0.03, 1.03, (count, 2)) * (width, height))
    points[:4] = (0, 0), (width - 1, height - 1), (np.nan, 0), (0, 3e9)
    initial = points + F(draw.rng.normal(size=(count, 2)))
    initial[4:7] = (np.inf, 0), (0, np.nan), (-3e9, 0)

    yield Call(previous, current, points, window=(7, 10), iterations=6)
    pyramid = tuple(np.array(each, order="C") for each in gaussian_pyramid(current, 2))
    yield Call(previous, pyramid, points[:, None], window=(7, 10), initial=initial, epsilon=0.1)
    yield Call(previous, current, points, iterations=4)
