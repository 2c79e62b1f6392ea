// Pixels of each type as integer keys in the same order, so that one search serves them all.
#pragma once

#include "image/statistics/words.h"

// The NaN keys are -1 for a float that is NaN and 0 for any other, so that NaN is the minimum.
typedef enum {
  U8_KEYS,
  BOOL_KEYS,
  U16_KEYS,
  I16_KEYS,
  F16_KEYS,
  NAN16_KEYS,
  F32_KEYS,
  NAN32_KEYS,
  F64_KEYS,
  NAN64_KEYS,
} key_kind;

PC_INLINE int key_size(key_kind kind) {
  return kind < U16_KEYS ? 1 : kind < F32_KEYS ? 2 : kind < F64_KEYS ? 4 : 8;
}

// Of the floats of this size. A NaN's key lies beyond it, or beyond its negative.
PC_INLINE int64_t infinity_key(int size) {
  return size == 2 ? 0x7C00 : size == 4 ? 0x7F800000 : 0x7FF0000000000000;
}

PC_INLINE vint keys_splat(int64_t key, key_kind kind) {
  const int size = key_size(kind);
  return size == 1   ? u8_splat(key)
         : size == 2 ? i16_splat(key)
         : size == 4 ? i32_splat(key)
                     : i64_splat(key);
}

PC_INLINE vint keys_of(vint bits, key_kind kind) {
  const int size = key_size(kind);
  const vint magnitude = v_and(bits, keys_splat(INT64_MAX >> (64 - 8 * size), kind));
  const vint infinity = keys_splat(infinity_key(size), kind);
  switch (kind) {
  case BOOL_KEYS:
    return u8_min(bits, u8_splat(1));
  case F16_KEYS:
    return i16_sub(v_xor(magnitude, i16_sign(bits)), i16_sign(bits));
  case F32_KEYS:
    return i32_rank_f32(bits);
  case F64_KEYS:
    return i64_sub(v_xor(magnitude, i64_gt(v_zero(), bits)), i64_gt(v_zero(), bits));
  case NAN16_KEYS:
    return i16_gt(magnitude, infinity);
  case NAN32_KEYS:
    return i32_gt(magnitude, infinity);
  case NAN64_KEYS:
    return i64_gt(magnitude, infinity);
  default:
    return bits;
  }
}

PC_INLINE vint load_keys(const void *pixels, key_kind kind) {
  return keys_of(v_load_once(pixels), kind);
}

PC_INLINE vint keys_eq(vint a, vint b, key_kind kind) {
  const int size = key_size(kind);
  return size == 1   ? u8_eq(a, b)
         : size == 2 ? i16_eq(a, b)
         : size == 4 ? i32_eq(a, b)
                     : i64_eq(a, b);
}

// Adds 1 to each byte of `counts` that is in a lane of equal keys.
PC_INLINE vint count_equal(vint counts, vint a, vint b, key_kind kind) {
#ifdef PC_AVX512
  const vint ones = u8_splat(1);
  if (key_size(kind) == 1)
    return X86(mask_add_epi8)(counts, X86(cmpeq_epi8_mask)(a, b), counts, ones);
  if (key_size(kind) == 2)
    return X86(mask_add_epi16)(counts, X86(cmpeq_epi16_mask)(a, b), counts, ones);
  if (key_size(kind) == 4)
    return X86(mask_add_epi32)(counts, X86(cmpeq_epi32_mask)(a, b), counts, ones);
#endif
  return u8_sub(counts, keys_eq(a, b, kind));
}

PC_INLINE vint keys_extreme(vint a, vint b, bool greatest, key_kind kind) {
  if (kind == U16_KEYS)
    return greatest ? u16_max(a, b) : u16_min(a, b);
  switch (key_size(kind)) {
  case 1:
    return greatest ? u8_max(a, b) : u8_min(a, b);
  case 2:
    return greatest ? i16_max(a, b) : i16_min(a, b);
  case 4:
    return greatest ? i32_max(a, b) : i32_min(a, b);
  default:
    return v_select(greatest ? i64_gt(a, b) : i64_gt(b, a), a, b);
  }
}

// The key in the first lane.
PC_INLINE int64_t key_of(vint keys, key_kind kind) {
  int64_t lane;
  memcpy(&lane, &keys, sizeof lane);
  const int size = key_size(kind);
  return size == 1          ? (uint8_t)lane
         : kind == U16_KEYS ? (uint16_t)lane
         : size == 2        ? (int16_t)lane
         : size == 4        ? (int32_t)lane
                            : lane;
}

PC_INLINE int64_t extreme_lane(vint keys, bool greatest, key_kind kind) {
  for (int distance = VECTOR_BYTES / 2; distance >= key_size(kind); distance /= 2)
    keys = keys_extreme(keys, v_swap_bytes(keys, distance), greatest, kind);
  return key_of(keys, kind);
}
