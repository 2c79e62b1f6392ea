// Pixels of each type as integer keys in the same order, so that one search serves them all.
#pragma once

#include "image/statistics/words.h"

// NAN_KEYS are -1 for a float that is NaN and 0 for any other, so that NaN is the minimum.
typedef enum { U8_KEYS, I16_KEYS, F32_KEYS, NAN_KEYS } key_kind;

enum { INFINITY_KEY = 0x7F800000 };

PC_INLINE int key_size(key_kind kind) { return kind == U8_KEYS ? 1 : kind == I16_KEYS ? 2 : 4; }

PC_INLINE vint keys_of(vint bits, key_kind kind) {
  if (kind == NAN_KEYS)
    return i32_gt(v_and(bits, i32_splat(INT32_MAX)), i32_splat(INFINITY_KEY));
  return kind == F32_KEYS ? i32_rank_f32(bits) : bits;
}

PC_INLINE vint load_keys(const void *pixels, key_kind kind) {
  return keys_of(v_load_once(pixels), kind);
}

PC_INLINE vint keys_splat(int32_t key, key_kind kind) {
  return kind == U8_KEYS ? u8_splat(key) : kind == I16_KEYS ? i16_splat(key) : i32_splat(key);
}

PC_INLINE vint keys_eq(vint a, vint b, key_kind kind) {
  return kind == U8_KEYS ? u8_eq(a, b) : kind == I16_KEYS ? i16_eq(a, b) : i32_eq(a, b);
}

// Adds 1 to each byte of `counts` that is in a lane of equal keys.
PC_INLINE vint count_equal(vint counts, vint a, vint b, key_kind kind) {
#ifdef PC_AVX512
  const vint ones = u8_splat(1);
  if (kind == U8_KEYS)
    return X86(mask_add_epi8)(counts, X86(cmpeq_epi8_mask)(a, b), counts, ones);
  if (kind == I16_KEYS)
    return X86(mask_add_epi16)(counts, X86(cmpeq_epi16_mask)(a, b), counts, ones);
  return X86(mask_add_epi32)(counts, X86(cmpeq_epi32_mask)(a, b), counts, ones);
#else
  return u8_sub(counts, keys_eq(a, b, kind));
#endif
}

PC_INLINE vint keys_extreme(vint a, vint b, bool greatest, key_kind kind) {
  if (greatest)
    return kind == U8_KEYS ? u8_max(a, b) : kind == I16_KEYS ? i16_max(a, b) : i32_max(a, b);
  return kind == U8_KEYS ? u8_min(a, b) : kind == I16_KEYS ? i16_min(a, b) : i32_min(a, b);
}

// The key in the first lane.
PC_INLINE int32_t key_of(vint keys, key_kind kind) {
  const int32_t lane = i32_first(keys);
  return kind == U8_KEYS ? (uint8_t)lane : kind == I16_KEYS ? (int16_t)lane : lane;
}

PC_INLINE int32_t extreme_lane(vint keys, bool greatest, key_kind kind) {
  for (int distance = VECTOR_BYTES / 2; distance >= key_size(kind); distance /= 2)
    keys = keys_extreme(keys, v_swap_bytes(keys, distance), greatest, kind);
  return key_of(keys, kind);
}
