"""Attention, and rotary positions."""

from typing import Literal

import numpy as np

from pycompute._graph.tensors import BOOL, F32
from pycompute._ops.dense.product import gemm
from pycompute._ops.nn.attention import Mask, attention_node
from pycompute._ops.nn.common import as_float32
from pycompute._symbols.softmaxes import softmax
from pycompute._symbols.symbol import Array, Symbol, as_symbol, unbroadcast
from pycompute.onnx._operators.normalisation import Precision
from pycompute.onnx._operators.registry import Flag, translates
from pycompute.onnx._types import FLOATS


def _by_head(x: Array, heads: int | None) -> Array:
    """As (batch, heads, length, width), which it may be already."""
    if x.ndim == 4:
        return x
    if x.ndim != 3 or not heads or heads < 0 or x.shape[2] % heads:
        raise ValueError(f"an input of shape {x.shape} is not {heads} heads")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def _side_by_side(x: Array) -> Array:
    """The reverse, for three axes."""
    batch, heads, length, width = x.shape
    return x.swapaxes(1, 2).reshape(batch, length, heads * width)


def _padded_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask that is too short hides the other keys."""
    hiding = False if mask.dtype == BOOL else -np.inf
    if mask.ndim and mask.shape[-1] < shape[-1]:
        widths = [(0, 0)] * (mask.ndim - 1) + [(0, shape[-1] - mask.shape[-1])]
        mask = np.pad(mask, widths, constant_values=hiding)
    return np.broadcast_to(mask, shape)


def _visible(queries: int, keys: int, past: int, counts: Array, left: int, right: int) -> Array:
    """Which keys are counted and within a query's window; None for all. A side of -1 is open."""
    key, visible = np.arange(keys), None
    if counts is not None:
        counts = counts.reshape(-1, 1, 1, 1)
        visible = key < counts
    place = np.arange(queries)[:, None] + (past if counts is None else counts - queries)
    for side, sign in (left, -1), (right, 1):
        if side >= 0:
            is_near = (key - place) * sign <= min(side, 2**52)
            visible = is_near if visible is None else visible & is_near
    return visible


def _product(a: Array, b: Array) -> Array:
    return Symbol.of(gemm(as_symbol(a).tensor(), as_symbol(b).tensor()))


def _stages(q: Array, k: Array, masks: list[Array], scale: float, softcap: float) -> list[Array]:
    """The scores as they are at first, capped, masked, and as weights."""
    raw = _product(q * scale, k.swapaxes(-1, -2))
    capped = masked = np.tanh(raw / softcap) * softcap if softcap > 0 else raw
    for mask in masks:
        masked = np.where(mask, masked, -np.inf) if mask.dtype == BOOL else masked + mask
    weights = softmax(masked, (masked.ndim - 1,))
    if masks and weights.size:
        weights = np.where(masked.max(-1, keepdims=True) == -np.inf, 0, weights)
    return [raw, capped, masked, weights]


@translates("Attention", types=FLOATS)
def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array = None,
    past_keys: Array = None,
    past_values: Array = None,
    key_counts: Array = None,
    *,
    is_causal: Flag = 0,
    kv_num_heads: int | None = None,
    left_window_size: int = -1,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: Precision | None = None,
    outputs: int,
) -> Array:
    """The kernel serves float32, unless the scores are capped or returned."""
    is_flat, past = q.ndim == 3, 0 if past_keys is None else past_keys.shape[2]
    q, k, v = _by_head(q, q_num_heads), _by_head(k, kv_num_heads), _by_head(v, kv_num_heads)
    if (past_keys is None) != (past_values is None) or (past and key_counts is not None):
        raise ValueError("past keys and values must come together, and without counts of keys")
    if min(left_window_size, right_window_size) < -1:
        raise ValueError("the size of a window must be at least -1")
    if past_keys is not None:
        k, v = np.concatenate([past_keys, k], 2), np.concatenate([past_values, v], 2)
    (batch, heads, queries, width), (groups, keys) = q.shape, k.shape[1:3]
    if k.shape != (batch, groups, keys, width) or v.shape[:3] != k.shape[:3] or heads % groups:
        raise ValueError("the queries, the keys and the values do not match")
    scale = max(width, 1) ** -0.5 if scale is None else as_float32("scale", scale)
    by_kernel = q.dtype == k.dtype == v.dtype == F32 and softcap <= 0 and outputs < 4
    diagonal = past if is_causal and by_kernel and key_counts is None else None
    if is_causal:
        right_window_size = 0 if diagonal is None else -1
    visible = _visible(queries, keys, past, key_counts, left_window_size, right_window_size)
    mask = mask if mask is None or mask.dtype == BOOL else mask.astype(q.dtype)

    shape, lead = (batch, heads, queries, keys), (batch, groups, heads // groups, queries)
    masks = [
        unbroadcast(_padded_mask(each, shape).reshape(*lead, keys))
        for each in (mask, visible)
        if each is not None
    ]
    grouped = q.reshape(*lead, width), k[:, :, None], v[:, :, None]
    if by_kernel:
        a, b, c, *given = [as_symbol(each).tensor() for each in (*grouped, *masks)]
        made = attention_node(a, b, c, list(map(Mask, given)), scale=scale, diagonal=diagonal)
        result, scores = Symbol.of(made), []
    else:
        stages = _stages(*grouped[:2], masks, scale, softcap)
        result = _product(stages[-1], grouped[2])
        scores = [stages[qk_matmul_output_mode].reshape(shape)]
    result = result.reshape(batch, heads, queries, v.shape[3])
    return _side_by_side(result) if is_flat else result, k, v, *scores


@translates("RotaryEmbedding", types=FLOATS)
def rotated(
    x: Array,
    cosines: Array,
    sines: Array,
    positions: Array = None,
    *,
    interleaved: Flag = 0,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Array:
    heads = _by_head(x, num_heads)
    width = rotary_embedding_dim or heads.shape[3]
    if (
        not 0 <= width <= heads.shape[3]
        or not width == 2 * cosines.shape[-1] == 2 * sines.shape[-1]
    ):
        raise ValueError(f"the cosines and the sines are not for {width} columns of a head")
    if positions is not None:
        cosines, sines = (np.take(as_symbol(each), positions, 0) for each in (cosines, sines))
    # Each column is its own multiple plus its partner's, so one pass makes both halves.
    side, turned = 4 if interleaved else 3, heads[..., :width]
    pairs = turned.reshape(*heads.shape[:3], *((width // 2, 2) if interleaved else (2, width // 2)))
    cosines, sines = (np.expand_dims(each[:, None], side) for each in (cosines, sines))
    signs = np.array([-1, 1], x.dtype).reshape(2, *(1,) * (4 - side))
    result = (pairs * cosines + np.flip(pairs, side) * (sines * signs)).reshape(turned.shape)
    result = np.concatenate([result, heads[..., width:]], 3)
    return _side_by_side(result) if x.ndim == 3 else result
