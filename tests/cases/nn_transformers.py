import numpy as np

import pycompute as pc
from cases import Call, case
from cases.nn_norms import normal, wide


def rms_norm(x, weight=None, bias=None, *, epsilon=1e-5):
    x = wide(x)
    scaled = x / np.sqrt((x * x).sum(-1, keepdims=True) / max(x.shape[-1], 1) + epsilon)
    return scaled * (1 if weight is None else wide(weight)) + (0 if bias is None else wide(bias))


def layer_norm(x, weight=None, bias=None, *, epsilon=1e-5):
    x = wide(x)
    mean = x.sum(-1, keepdims=True) / max(x.shape[-1], 1)
    return rms_norm(x - mean, weight, bias, epsilon=epsilon)


def norm_calls(draw):
    width = draw.width
    weight, bias = normal(draw, 2, width)
    yield Call(normal(draw, *draw.shape), weight, bias).within(1e-5)
    yield Call(normal(draw, 2, draw.height, width) + 1000, weight, epsilon=0.01).within(1e-5)
    yield Call(normal(draw, width), bias=bias).within(1e-5)


case(pc.layer_norm, layer_norm)(norm_calls)
case(pc.rms_norm, rms_norm)(norm_calls)


@np.errstate(invalid="ignore")
def attention(q, k, v, mask=None, *, scale=None, causal=False):
    q, k, v = wide(q), wide(k), wide(v)
    scores = q @ k.swapaxes(-1, -2) * (max(q.shape[-1], 1) ** -0.5 if scale is None else scale)
    if mask is not None:
        mask = np.asarray(mask)
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1) @ v


@case(pc.attention, attention)
def attention_calls(draw):
    queries, keys = min(draw.height, 70), min(draw.width, 210)
    q, k, v = normal(draw, 2, queries, 11), normal(draw, 2, keys, 11), normal(draw, 2, keys, 19)
    yield Call(q, k, v).within(1e-5)
    yield Call(q, k[0], v[:1], normal(draw, queries, keys), causal=True).within(1e-5)
    yield Call(q[0], k, v, normal(draw, 2, 1, keys) > 0, scale=0.5).within(1e-5)
    yield Call(normal(draw, 2, 3, 1, 11), k[:, None], v[:, None]).within(1e-5)
