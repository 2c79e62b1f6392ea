"""What each vector word means: its lane type, its result's lane type, and a NumPy function.

Integer lanes reach the function as int64, and its result wraps to the result's type.
"""

import operator as op

import numpy as np

TYPES = {"u8": "u1", "i16": "i2", "u16": "u2", "i32": "i4", "u32": "u4", "f32": "f4", "f64": "f8"}
MEMORY_WORDS = {"v_store", "v_store_block", "f32_store", "f64_store", "v_stream", "v_fence"}


def saturated(values, dtype):
    limits = np.iinfo(dtype)
    return np.clip(np.nan_to_num(np.rint(np.float64(values))), limits.min, limits.max)


def mask(comparison):
    return lambda a, b: -comparison(a, b).astype(np.int64)


def same(a):
    return a


def lesser(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def half(a, which, lanes):
    """One half of each block of this many lanes."""
    return a.reshape(-1, 2, lanes // 2)[:, which].ravel()


def zipped(which, lanes):
    return lambda a, b: np.stack([half(a, which, lanes), half(b, which, lanes)], 1).ravel()


def packed(lanes, narrow):
    return lambda a, b: narrow(np.hstack([a.reshape(-1, lanes), b.reshape(-1, lanes)]).ravel())


def joined(dtype):
    return lambda *parts: saturated(np.concatenate(parts), dtype)


def lookup(table, index):
    block = np.arange(index.size) // 16 * 16
    return np.where(index < 16, table[block + index % 16], 0)


def _lanewise(prefix, dtype):
    """Every word that a lane type may have; the ones that exist are picked below."""
    bits = np.dtype(dtype).itemsize * 8
    masks = f"i{bits // 8}"
    functions = {
        "splat": same,
        "load": same,
        "add": op.add,
        "sub": op.sub,
        "mul": op.mul,
        "div": op.truediv,
        "add_sat": lambda a, b: saturated(a + b, dtype),
        "sub_sat": lambda a, b: saturated(a - b, dtype),
        "mulhi": lambda a, b: a * b >> bits,
        "min": lesser,
        "max": lambda a, b: -lesser(-a, -b),
        "abs": abs,
        "absdiff": lambda a, b: abs(a - b),
        "sign": lambda a: a >> bits,
        "shl": op.lshift,
        "shr": op.rshift,
        "zip0": zipped(0, 128 // bits),
        "zip1": zipped(1, 128 // bits),
        "sqrt": np.sqrt,
        "floor": np.floor,
        "trunc": np.trunc,
        "round": np.rint,
        "fma": lambda a, b, c: a * b + c,
        "bits": same,
        "from_bits": same,
        "select": np.where,
    }
    words = {name: (dtype, dtype, function) for name, function in functions.items()}
    words |= {name: (dtype, masks, mask(getattr(op, name))) for name in ("eq", "gt", "ge")}
    wide = f"{dtype[0]}{bits // 4}"
    for k in (0, 1):
        words[f"widen{k}"] = dtype, wide, lambda a, k=k: half(a, k, 128 // bits)
        words[f"mul_wide{k}"] = dtype, wide, lambda a, b, k=k: half(a * b, k, 128 // bits)
    return {f"{prefix}_{name}": word for name, word in words.items()}


_FLOAT = "splat load add sub mul div min max abs sqrt floor trunc round fma eq gt ge"
_NAMES = {
    "u8": "splat add sub add_sat sub_sat min max absdiff eq gt zip0 zip1 widen0 widen1"
    " mul_wide0 mul_wide1",
    "i16": "splat add sub add_sat sub_sat mul min max abs sign eq gt shl shr zip0 zip1"
    " mul_wide0 mul_wide1",
    "u16": "add_sat sub_sat mulhi min max shr widen0 widen1 mul_wide0 mul_wide1",
    "i32": "splat add sub add_sat sub_sat mul mulhi min max abs sign eq gt shl shr",
    "u32": "mulhi min shr",
    "f32": f"{_FLOAT} bits from_bits select",
    "f64": f"{_FLOAT} bits from_bits select",
}

REFERENCES = {
    f"{prefix}_{name}": _lanewise(prefix, TYPES[prefix])[f"{prefix}_{name}"]
    for prefix, names in _NAMES.items()
    for name in names.split()
} | {
    "v_load": ("u1", "u1", same),
    "v_load_block": ("u1", "u1", lambda a: np.tile(a[:16], 4)),
    "i16_load_u8": ("u1", "i2", same),
    "i32_load_u8": ("u1", "i4", same),
    "i32_load_u16": ("u2", "i4", same),
    "i32_load_i16": ("i2", "i4", same),
    "v_zero": ("u1", "u1", lambda: 0),
    "v_not": ("u1", "u1", op.invert),
    "v_and": ("u1", "u1", op.and_),
    "v_or": ("u1", "u1", op.or_),
    "v_xor": ("u1", "u1", op.xor),
    "v_clear": ("u1", "u1", lambda a, b: a & ~b),
    "v_select": ("u1", "u1", np.where),
    "v_any": ("u1", "?", np.any),
    "v_order": ("u1", "u1", lambda a: np.concatenate([half(a, 0, 16), half(a, 1, 16)])),
    "v_spread": ("u1", "u1", lambda a: a.reshape(2, -1, 8).swapaxes(0, 1).ravel()),
    "u8_mix": ("u1", "u1", lambda a, b, weight: np.rint((a * weight + b * (255 - weight)) / 255)),
    "u8_translate": ("u1", "u1", op.getitem),
    "u8_sum_pairs": ("u1", "i2", lambda a: a[::2] + a[1::2]),
    "i16_sum_pairs": ("i2", "i4", lambda a: a[::2] + a[1::2]),
    "u8_weigh_pairs": ("u1", "i2", lambda a, even, odd: a[::2] * even + a[1::2] * odd),
    "u8_weigh0": ("u1", "i2", lambda a, b, wa, wb: half(a * wa + b * wb, 0, 16)),
    "u8_weigh1": ("u1", "i2", lambda a, b, wa, wb: half(a * wa + b * wb, 1, 16)),
    "u8_lookup": ("u1", "u1", lookup),
    "i16_mul_q15": ("i2", "i2", lambda a, b: (a * b + 16384) >> 15),
    "i16_dot": ("i2", "i4", lambda a, b: (a * b).reshape(-1, 2).sum(1)),
    "u32_div255": ("u4", "u4", lambda a: a // 255),
    "u8_pack_i16": ("i2", "u1", packed(8, lambda a: saturated(a, "u1"))),
    "u8_pack_div255": ("u2", "u1", packed(8, lambda a: (a - 1) // 255)),
    "i32_evens": ("i4", "i4", packed(4, lambda a: a[::2])),
    "i32_odds": ("i4", "i4", packed(4, lambda a: a[1::2])),
    "u8_pack_masks": ("i2", "u1", packed(8, same)),
    "i16_pack_i32": ("i4", "i2", packed(4, lambda a: saturated(a, "i2"))),
    "u16_pack_i32": ("i4", "u2", packed(4, lambda a: saturated(a, "u2"))),
    "u8_from_i16": ("i2", "u1", joined("u1")),
    "u8_from_i32": ("i4", "u1", joined("u1")),
    "i16_from_i32": ("i4", "i2", joined("i2")),
    "u16_from_i32": ("i4", "u2", joined("u2")),
    "i32_from_masks": ("i8", "i4", joined("i4")),
    "i32_from_f32": ("f4", "i4", joined("i4")),
    "i32_from_f64": ("f8", "i4", joined("i4")),
    "i32_round_f32": ("f4", "i4", joined("i4")),
    "i32_round_f64": ("f8", "i4", joined("i4")),
    "i32_trunc_f32": ("f4", "i4", np.trunc),
    "f32_from_i32": ("i4", "f4", same),
    "f32_from_f64": ("f8", "f4", lambda a, b: np.concatenate([a, b])),
    "f64_from_i32_low": ("i4", "f8", same),
    "f64_from_f32_low": ("f4", "f8", same),
    "f64_from_i32_high": ("i4", "f8", lambda a: a[a.size // 2 :]),
    "f64_from_f32_high": ("f4", "f8", lambda a: a[a.size // 2 :]),
    "f32_rsqrt_estimate": ("f4", "f4", lambda a: np.float64(a) ** -0.5),
}


def _moderate(*vectors):
    return [np.clip(np.nan_to_num(a), -500, 500) for a in vectors]


def _masks(*vectors):
    return [-(a & 1) for a in vectors]


def _float_select(chosen, a, b):
    return -(chosen > 0).astype(f"i{a.itemsize}"), a, b


# Brings random arguments into the range that a word is defined on.
DOMAINS = {
    "v_select": lambda chosen, a, b: (*_masks(chosen), a, b),
    "f32_select": _float_select,
    "f64_select": _float_select,
    "v_any": lambda a: [a * (a == 77)],
    "u8_lookup": lambda table, index: (table, np.where(index < 200, index % 16, index)),
    "i16_mul_q15": lambda a, b: (a, np.maximum(b, -32767)),
    "u8_pack_div255": lambda a, b: (np.clip(a, 1, 65280), np.clip(b, 1, 65280)),
    "u8_pack_masks": _masks,
    "i32_from_masks": _masks,
    "i32_round_f32": _moderate,
    "i32_round_f64": _moderate,
    "i32_trunc_f32": _moderate,
    "f32_fma": _moderate,
    "f64_fma": _moderate,
    "f32_rsqrt_estimate": lambda a: [abs(_moderate(a)[0]) + np.float32(1e-3)],
}

# Relative and absolute, for the words that differ between ISAs.
TOLERANCES = {"f32_fma": (0, 0.04), "f64_fma": (0, 1e-10), "f32_rsqrt_estimate": (1.5 * 2**-12, 0)}
