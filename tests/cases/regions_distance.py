import numpy as np
from scipy import ndimage

import pycompute as pc
from cases import Call, case


def distance_transform(mask):
    if mask.all():
        return np.full(mask.shape, np.inf, np.float32)
    return ndimage.distance_transform_edt(mask != 0).astype(np.float32)


@case(pc.distance_transform, distance_transform)
def _(draw):
    chance = draw.rng.random(draw.shape)
    yield Call(chance > 0.3)
    yield Call(draw.array("int64") * (chance > 0.02))
    yield Call((chance > 0.001).astype(np.uint16) << 8)
    yield Call(np.arange(chance.size, dtype=np.int32).reshape(draw.shape))  # a zero in the corner
    yield Call(np.full(draw.shape, 128, np.uint8))
