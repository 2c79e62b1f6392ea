// Vectors along a pixel's channels, of which there may be fewer than lanes.
#pragma once

#include "simd/simd.h"

PC_INLINE vint load_some(const void *from, int64_t bytes) {
  if (bytes >= VECTOR_BYTES)
    return v_load(from);
  char lanes[VECTOR_BYTES] = {0};
  copy_short(lanes, from, bytes);
  return v_load(lanes);
}

PC_INLINE void store_some(void *to, vint value, int64_t bytes) {
  if (bytes >= VECTOR_BYTES) {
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

// Copies any number of bytes, without a call unless they are many.
PC_INLINE void copy_run(void *to, const void *from, int64_t bytes) {
  if (bytes < VECTOR_BYTES) {
    copy_short(to, from, bytes);
  } else if (bytes > 1024) {
    memcpy(to, from, bytes);
  } else {
    const int64_t last = bytes - VECTOR_BYTES;
    for (int64_t at = 0; at < last; at += VECTOR_BYTES) {
      v_store((char *)to + at, v_load((const char *)from + at));
      __asm__("" : "+r"(at)); // or the compiler turns the loop back into a call
    }
    v_store((char *)to + last, v_load((const char *)from + last));
  }
}
