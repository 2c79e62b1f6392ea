"""Integer arrays and masks as indices."""

import re

import numpy as np
import pytest

import pycompute as pc
from support.numpy_oracle import FUSED_SIZE, INTEGERS, assert_same, through_kernel


def table_of(shape, dtype):
    return np.random.default_rng(0).integers(0, 120, shape).astype(dtype)


def indices_for(length, shape, dtype=np.int64):
    least = -length if np.dtype(dtype).kind == "i" else 0
    return np.random.default_rng(1).integers(least, length, shape).astype(dtype)


def test_tables_with_entries_of_each_size(isa):
    entries = [("u1",), ("f2",), ("u1", 3), ("f4",), ("f8",), ("f4", 3), ("?", 7), ("i8", 5, 9)]
    for (dtype, *entry), index_dtype in zip(entries, INTEGERS, strict=True):
        table, indices = table_of((100, *entry), dtype), indices_for(100, (3, 1037), index_dtype)
        assert_same(through_kernel(lambda t, i: t[i], table, indices), table[indices])


@pytest.mark.parametrize(
    "function",
    [
        lambda t, i: t[i] * 2,
        lambda t, i: (t + 1)[i // 2],
        lambda t, i: t[::-1, ::2][i[::-1, 1:]],
        lambda t, i: t[:, 3, 1][i[:, ::-1]],
        lambda t, i: np.take(t, i),
        lambda t, i: np.take(t * 2, i[0, :90], axis=1) + 1,
        lambda t, i: np.take(np.concatenate([t] * 70, 1), i[0, :3], 2),
        lambda t, i: t.take(i[:3, :30], -1),
        lambda t, i: np.take(t, i * 9, 0, mode="clip"),
        lambda t, i: np.take(t, i * 9, 0, mode="wrap"),
    ],
)
def test_axes_modes_and_views(function):
    table, indices = table_of((40, 6, 8), "f4"), indices_for(6, (70, 301))
    expected = function(table, indices)
    assert_same(pc.pipeline(function)(table, indices), expected)
    assert re.search(r"One loop \(.*take", pc.pipeline(function).explain(table, indices))
    kernel = pc.pipeline(function).configure(table, indices)
    for window in kernel.window().split(3):
        kernel.run(window)
    assert_same(kernel.out, expected)


@pytest.mark.parametrize("bad", [100, -101, 2**32, -(2**32), 2**31, 2**63 - 1, -(2**63)])
def test_an_index_out_of_range(bad, isa):
    table, indices = table_of(100, "f4"), indices_for(100, FUSED_SIZE + 3)
    kernel = pc.pipeline(lambda t, i: t[i]).configure(table, indices)

    def store(target, table, indices):
        target[:] = table[indices + 0]

    wide = np.stack([table] * 3, 1)

    for at in 9, -1:
        good, indices[at], out = indices[at], bad, np.zeros(len(indices), "f4")
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            pc.pipeline(store)(out, table, indices)
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            pc.pipeline(store)(out.reshape(-1, 1), wide, indices)
        assert not out.any()
        with pytest.raises(IndexError, match="size 100"):
            kernel.run()
        indices[at] = good
        kernel.run()
        assert_same(kernel.out, table[indices])


def test_a_table_is_read_before_it_is_overwritten():
    def shuffle(x, order):
        before = x[order]
        x[:] = x[order[::-1]] + 1
        x[order] += before
        x += 1
        before += x[x > 9].sum() + x.max()
        x *= 2
        return before, x

    x, order = table_of(FUSED_SIZE, "i4"), np.random.default_rng(2).permutation(FUSED_SIZE)
    for pair in zip(pc.pipeline(shuffle)(x.copy(), order), shuffle(x, order), strict=True):
        assert_same(*pair)


@pytest.mark.parametrize("threads", [1, 3])
def test_masks_of_any_density(threads, isa):
    pc.set_num_threads(threads)
    rng, length = np.random.default_rng(3), 100_003
    chances = np.resize(np.repeat([0, 0.02, 0.5, 0.99, 1], 999), length)
    bytes_of_mask = (rng.random(length) < chances) * rng.integers(1, 256, length, np.uint8)
    select = pc.pipeline(lambda x, mask: x[mask])
    for dtype, *entry in ("u1",), ("i2",), ("f4",), ("f8",), ("u1", 3), ("f4", 2):
        x = table_of((length, *entry), dtype)
        for mask in bytes_of_mask.view(bool), np.zeros(length, bool), np.ones(length, bool):
            assert_same(select(x, mask), x[mask])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[x > 60],
        lambda x: (x * 2)[x[..., 0] > 60] + 1,
        lambda x: x[x[:, 0, 0] > 60].max(),
        lambda x: x[(x > 60)[::-1]],
    ],
)
def test_masks_of_any_axes(function):
    x = table_of((90, 200, 3), "f4")
    assert_same(pc.pipeline(function)(x), function(x))
    assert "(compress)" in pc.pipeline(function).explain(x)


def test_what_a_mask_cannot_do():
    x = table_of((200, 100), "f4")
    with pytest.raises(IndexError, match="did not match"):
        pc.pipeline(lambda x: x[x[1:] > 0])(x)
    with pytest.raises(TypeError, match="needs the values"):
        pc.pipeline(lambda x: x[x > 0]).configure(x)
