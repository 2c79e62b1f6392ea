import numpy as np

import pycompute as pc
from cases import Call, case

F = np.float32


def counts_of(x):
    return np.bincount(x.ravel(), minlength=256**x.itemsize)


def by_plane(function):
    def apply(x, **options):
        if x.ndim == 2:
            return function(x, **options)
        axis = 0 if x.ndim == 4 else 2
        return np.stack([apply(each, **options) for each in np.moveaxis(x, axis, 0)], axis)

    return apply


def otsu_level(x):
    """In exact arithmetic, which agrees unless two levels tie."""
    if x.ndim == 4:
        return np.array([otsu_level(each) for each in x])
    levels, counts = np.unique(x, return_counts=True)
    dark, sums = counts.cumsum().astype(object), (counts * levels).cumsum().astype(object)
    variances = (sums * x.size - sums[-1] * dark)[:-1] ** 2 / (dark * (x.size - dark))[:-1]
    return levels[variances.argmax()] if len(variances) else x.dtype.type(0)


@by_plane
def equalize_histogram(x):
    counts = counts_of(x)
    sums = counts.cumsum() - counts[x.min()]
    if not sums[-1]:
        return x
    return np.rint(sums[x].astype(F) * (F(len(counts) - 1) / F(sums[-1]))).astype(x.dtype)


def clipped_table(tile, clip_limit):
    counts = counts_of(tile)
    levels = len(counts)
    if clip_limit:
        counts = np.minimum(counts, max(int(min(clip_limit, levels) * tile.size / levels), 1))
    share, remainder = divmod(tile.size - counts.sum(), levels)
    counts[:: levels // max(remainder, 1)][:remainder] += 1
    return np.rint((counts + share).cumsum().astype(F) * (F(levels - 1) / F(tile.size)))


def neighbours(length, side, tiles):
    place = np.arange(length, dtype=F) * (1 / F(side)) - F(0.5)
    before = np.floor(place)
    return np.clip([before, before + 1], 0, tiles - 1).astype(int), place - before


@by_plane
def clahe(x, *, clip_limit=40, grid=(8, 8)):
    rows, columns = grid = np.broadcast_to(grid, 2)
    left_over = x.shape % grid
    whole = np.pad(x, [(0, n) for n in grid - left_over], "reflect") if left_over.any() else x
    height, width = whole.shape // grid
    tiles = whole.reshape(rows, height, columns, width).swapaxes(1, 2)
    tables = np.array([[clipped_table(tile, clip_limit) for tile in row] for row in tiles])
    ys, down = neighbours(x.shape[0], height, rows)
    xs, across = neighbours(x.shape[1], width, columns)
    upper, lower = (
        tables[y[:, None], xs[0], x] * (1 - across) + tables[y[:, None], xs[1], x] * across
        for y in ys
    )
    return np.rint(upper * (1 - down[:, None]) + lower * down[:, None]).astype(x.dtype)


def images(draw):
    yield draw.array("uint8")
    yield draw.array("uint16")
    yield draw.array("uint8", (*draw.shape, 3), special=False) // 4 + 70
    yield draw.array("uint8", (*draw.shape, 1))
    yield draw.array("uint8", (2, *draw.shape, 2))


@case(pc.otsu_level, otsu_level)
def _(draw):
    yield from map(Call, images(draw))
    yield Call(np.full(draw.shape, 9, np.uint8))


@case(pc.equalize_histogram, equalize_histogram)
def _(draw):
    yield from map(Call, images(draw))
    yield Call(np.full(draw.shape, 9, np.uint8))


@case(pc.clahe, clahe)
def _(draw):
    gray, deep, colour, one_channel, batch = images(draw)
    yield Call(gray)
    yield Call(deep, grid=(2, 3), clip_limit=3000.5)
    yield Call(colour, grid=2, clip_limit=2)
    yield Call(one_channel, grid=(1, 21), clip_limit=0)
    yield Call(batch, grid=(3, 1), clip_limit=1.5)
