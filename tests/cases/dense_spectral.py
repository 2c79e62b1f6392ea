import numpy as np

import pycompute as pc
from cases import Call, case
from cases.dense_products import EPSILON
from cases.dense_solvers import one_triangle, turned


def leading_signs(columns):
    return np.sign(np.take_along_axis(columns, abs(columns).argmax(axis=-2)[..., None, :], -2))


def eigh(a):
    values, vectors = np.linalg.eigh(np.tril(a).astype(np.float64))
    return values, vectors * leading_signs(vectors), np.zeros(a.shape[:-2], np.int32)


def svd(a):
    u, s, vh = np.linalg.svd(a.astype(np.float64), full_matrices=False)
    signs = leading_signs(u if a.shape[-2] < a.shape[-1] else turned(vh))
    return u * signs, s, vh * turned(signs), np.zeros(a.shape[:-2], np.int32)


def separated(draw, batch, rows, columns):
    """Values that lie apart, and vectors whose largest entries no rounding can change."""
    order = min(rows, columns)
    diagonal = draw.rng.random((*batch, order)).argsort() + 1.0
    diagonal *= draw.rng.choice([-1, 1], diagonal.shape)
    a = draw.rng.uniform(-0.3, 0.3, (*batch, rows, columns)) / max(rows, columns) ** 0.5
    a[..., range(order), range(order)] = diagonal
    return a


def batches(draw):
    yield (min(draw.height * draw.width, 300),), 3
    yield (min(draw.height, 11), 2), 6
    yield draw.choice([(), (2,)]), min(draw.width, 17)


def spectral_call(a):
    return Call(a).within(16 * max(a.shape[-2:]) ** 2 * EPSILON[a.dtype.name]).in_any_order()


@case(pc.eigh, eigh)
def eigh_calls(draw):
    for dtype in EPSILON:
        for batch, order in batches(draw):
            a = separated(draw, batch, order, order).astype(dtype)
            yield spectral_call(one_triangle(a, upper=False))


@case(pc.svd, svd)
def svd_calls(draw):
    for dtype in EPSILON:
        for batch, order in batches(draw):
            shape = draw.choice([(order, order)] * 2 + [(order + 5, order), (order, order + 2)])
            yield spectral_call(separated(draw, batch, *shape).astype(dtype))
