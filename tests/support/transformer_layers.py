"""Attention and the norms on hard inputs, for either back end. `on` wraps an operation."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import nn_transformers as reference
from support.nn_extremes import LARGEST, F, normal

NORMS = [(pc.layer_norm, reference.layer_norm), (pc.rms_norm, reference.rms_norm)]


def norms_cover_the_float_range(on):
    sizes = F(2.0 ** np.arange(-140, 126, 5))
    for length in (3, 67):
        x = sizes[:, None] * np.resize(F([3, -4, 2]), length)
        for norm, wanted in NORMS:
            for epsilon in (0, 1e-30, 1e38):
                assert_allclose(
                    on(norm)(x, epsilon=epsilon), wanted(x, epsilon=epsilon), 2e-6, 1e-37
                )


def layer_norm_does_not_mind_the_mean(on):
    for length in (5, 384, 5001):
        x = normal(4, length) + F([[1e4], [-3e6], [0], [1e4]])
        x[2:, :16] += 300
        assert_allclose(on(pc.layer_norm)(x), reference.layer_norm(x), 2e-6, 2e-6)
        level = np.repeat(F([[0], [0.1], [1e30], [-LARGEST]]), length, 1)
        assert_array_equal(on(pc.layer_norm)(level, epsilon=1e-12), 0)
    x = F([[1, np.nan, 2], [1, np.inf, 2]])
    assert np.isnan(on(pc.layer_norm)(x)).all()
    assert_array_equal(on(pc.rms_norm)(x), [[np.nan] * 3, [0, np.nan, 0]])


def attention_follows_its_formula_under_masks(on):
    keys = 203
    for queries in (2, 70):
        q, k, v = normal(queries, 8), normal(keys, 8), normal(keys, 37)
        band = abs(np.arange(keys) - 2 * np.arange(queries)[:, None] - 30) < 20
        band[1] = False
        padding = np.arange(keys) > 100
        tainted, loud = v.copy(), k.copy()
        tainted[200, 3], loud[201] = np.nan, 1e6
        for mask in (band, padding, *(np.where(band, F(0), F(fill)) for fill in (-np.inf, -200))):
            for args in (q, k, v), (q, k, tainted), (q, loud, v):
                assert_allclose(
                    on(pc.attention)(*args, mask), reference.attention(*args, mask), 0, 1e-4
                )
        wanted = reference.attention(q, k, tainted, padding, causal=True)
        assert_allclose(on(pc.attention)(q, k, tainted, padding, causal=True), wanted, 0, 1e-5)
        lowest = np.full((queries, keys), -LARGEST)
        assert_allclose(
            on(pc.attention)(q, k, v, lowest), np.tile(v.mean(0), (queries, 1)), 0, 1e-6
        )


def attention_takes_large_scores_and_empty_axes(on):
    for queries in (1, 40):
        q, k, v = normal(queries, 4).round(), normal(300, 4).round(), normal(300, 5)
        wanted = reference.attention(q, k, v, scale=2.0**40)
        assert_allclose(on(pc.attention)(q, k, v, scale=2.0**40), wanted, 0, 1e-6)
        assert_array_equal(on(pc.attention)(q, k[:0], v[:0]), np.zeros((queries, 5)))
        assert_allclose(on(pc.attention)(q[:, :0], k[:, :0], v)[-1], v.mean(0), 0, 1e-6)
        q[0, 0] = np.nan
        assert_array_equal(np.isnan(on(pc.attention)(q, k, v)).all(1), np.arange(queries) == 0)


CHECKS = [
    norms_cover_the_float_range,
    layer_norm_does_not_mind_the_mean,
    attention_follows_its_formula_under_masks,
    attention_takes_large_scores_and_empty_axes,
]
