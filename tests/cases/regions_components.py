import numpy as np
from scipy import ndimage

import pycompute as pc
from cases import Call, case


def label(mask, *, connectivity=8):
    touching = ndimage.generate_binary_structure(2, connectivity // 4)
    labels, count = ndimage.label(mask.reshape(mask.shape[:2]) != 0, touching)
    return labels.reshape(mask.shape).astype(np.int32), np.int64(count)


def regions(mask, intensity=None, *, connectivity=8, max_regions=None):
    labels, count = label(mask.reshape(mask.shape[:2]), connectivity=connectivity)
    y, x = np.nonzero(labels)
    owners = labels[y, x] - 1
    area = np.bincount(owners, minlength=count).astype(np.int64)
    low, high = np.full((2, count), 2**31 - 1), np.zeros((2, count), int)
    for axis, places in enumerate((x, y)):
        np.minimum.at(low[axis], owners, places)
        np.maximum.at(high[axis], owners, places + 1)

    def mean(values):
        return np.bincount(owners, values.astype(np.float64).ravel(), count) / area

    lists = [area, np.int32([*low, *(high - low)]).T, np.stack([mean(x), mean(y)], 1)]
    lists += [] if intensity is None else [mean(intensity[y, x])]
    return (*[each[:max_regions] for each in lists], count)


def some_mask(draw, dtype, share, stretch=1):
    """A set pixel of an integer type has any one of its bits."""
    is_set = draw.rng.random(draw.shape).repeat(stretch, 1)[:, : draw.width] < share
    if dtype is bool:
        return is_set
    return is_set.astype(dtype) << draw.rng.integers(0, 8 * dtype().itemsize, draw.shape, dtype)


@case(pc.label, label)
def _(draw):
    yield Call(some_mask(draw, np.uint8, 0.42))
    yield Call(some_mask(draw, bool, 0.6), connectivity=4)
    yield Call(some_mask(draw, np.int16, 0.5, 9)[..., None])
    yield Call(some_mask(draw, np.int32, 0.01))
    yield Call(some_mask(draw, np.uint64, 0.5, 3), connectivity=4)


@case(pc.regions, regions)
def _(draw):
    many = {"max_regions": draw.height * draw.width // 8 + 1}
    yield Call(some_mask(draw, np.uint8, 0.42), **many)
    yield Call(some_mask(draw, bool, 0.5, 11), draw.array(np.uint16), connectivity=4, **many)
    yield Call(some_mask(draw, np.int64, 0.3)[..., None], draw.array(np.uint8), max_regions=7)
    for dtype in (np.int16, np.int32):
        yield Call(some_mask(draw, bool, 0.4, 5), draw.array(dtype), **many)
    for dtype in (np.float32, np.float64):
        intensity = abs(draw.array(dtype, special=False))
        yield Call(some_mask(draw, bool, 0.4, 5), intensity, **many).within(relative=1e-12)
