"""Attention, `layer_norm` and `rms_norm`, beyond the contract."""

import numpy as np
import pytest

import pycompute as pc
from cases import nn_transformers as reference
from support.nn_extremes import normal
from support.transformer_layers import CHECKS


@pytest.mark.parametrize("check", CHECKS)
def test_hard_inputs(check):
    check(lambda operation: operation)


@pytest.mark.parametrize(("length", "width"), [(1, 64), (3, 104), (50, 32), (131, 64)])
def test_heads_are_read_and_written_where_they_lie(length, width):
    q, k, v = normal(2, length, 3, 2, width).transpose(2, 0, 3, 1, 4)
    out = np.empty((2, length, 2, width), np.float32).transpose(0, 2, 1, 3)
    pc.attention(q, k, v, causal=True, out=out)
    np.testing.assert_allclose(out, reference.attention(q, k, v, causal=True), 0, 3e-6)


@pytest.mark.parametrize("group", [3, 20])
def test_heads_with_one_query_share_their_keys(group):
    q, k, v = normal(2, group, 1, 16), normal(2, 1, 150, 16), normal(2, 1, 150, 8)
    for mask in None, normal(group, 1, 150):
        wanted = reference.attention(q, k, v, mask)
        np.testing.assert_allclose(pc.attention(q, k, v, mask), wanted, 0, 3e-6)


def test_attention_takes_memory_that_is_linear_in_the_length():
    x = np.empty((20_000, 16), np.float32)
    program = pc.attention.configure(x, x, x, causal=True)._program
    assert program.temporary_bytes + program.scratch_bytes < x.nbytes


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(4,), (5, 4), (5, 4)], "q must have shape"),
        ([(3, 4), (5, 2), (5, 4)], "do not match"),
        ([(3, 4), (5, 4), (6, 4)], "do not match"),
        ([(2, 3, 4), (3, 5, 4), (5, 4)], "do not broadcast"),
        ([(3, 4), (5, 4), (5, 4), (5, 3)], "mask must broadcast"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(shapes, message):
    with pytest.raises(ValueError, match=message):
        pc.attention(*[normal(*shape) for shape in shapes])


def test_a_mask_of_integers_is_refused_since_it_could_mean_either_kind():
    x = normal(2, 2)
    for mask in np.eye(2, dtype=np.int32), [[1, 0], [1, 1]]:
        with pytest.raises(TypeError, match="mask must be an array of bool or float32"):
            pc.attention(x, x, x, mask)
