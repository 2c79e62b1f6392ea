// Vectors along a pixel's channels, of which there may be fewer than lanes.
#pragma once

#include "simd/simd.h"

PC_INLINE vint load_some(const void *from, int64_t bytes) {
  if (bytes == VECTOR_BYTES)
    return v_load(from);
  char lanes[VECTOR_BYTES] = {0};
  copy_short(lanes, from, bytes);
  return v_load(lanes);
}

PC_INLINE void store_some(void *to, vint value, int64_t bytes) {
  if (bytes == VECTOR_BYTES) {
    v_store(to, value);
    return;
  }
  char lanes[VECTOR_BYTES];
  v_store(lanes, value);
  copy_short(to, lanes, bytes);
}

PC_INLINE vf32 load_channels(const void *from, int64_t count) {
  return f32_from_bits(load_some(from, 4 * count));
}

PC_INLINE void store_channels(void *to, vf32 value, int64_t count) {
  store_some(to, f32_bits(value), 4 * count);
}
