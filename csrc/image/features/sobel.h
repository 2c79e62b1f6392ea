// Sobel's taps of sizes 3, 5 and 7, in 16-bit lanes.
#pragma once

#include "simd/simd.h"

enum { MOST_TAPS = 7 };

PC_INLINE vint times(vint a, int factor) { return i16_mul(a, i16_splat(factor)); }

// Each takes the taps' values by their distance from the middle one.
PC_INLINE vint sum_at(const vint *v, int k) { return i16_add(v[k], v[-k]); }
PC_INLINE vint rise_at(const vint *v, int k) { return i16_sub(v[k], v[-k]); }

PC_INLINE vint smooth(int size, const vint *v) {
  if (size == 3)
    return i16_add(sum_at(v, 1), i16_add(v[0], v[0]));
  if (size == 5)
    return i16_add(i16_add(sum_at(v, 2), i16_shl(sum_at(v, 1), 2)), times(v[0], 6));
  return i16_add(i16_add(sum_at(v, 3), times(sum_at(v, 2), 6)),
                 i16_add(times(sum_at(v, 1), 15), times(v[0], 20)));
}

PC_INLINE vint differentiate(int size, const vint *v) {
  if (size == 3)
    return rise_at(v, 1);
  if (size == 5)
    return i16_add(rise_at(v, 2), i16_add(rise_at(v, 1), rise_at(v, 1)));
  return i16_add(i16_add(rise_at(v, 3), i16_shl(rise_at(v, 2), 2)), times(rise_at(v, 1), 5));
}

PC_INLINE void filter_columns_at(int size, const uint8_t *const *lines, int64_t x,
                                 int16_t *smoothed, int16_t *differenced) {
  vint taps[MOST_TAPS];
#pragma GCC unroll 7
  for (int k = 0; k < size; k++)
    taps[k] = i16_load_u8(lines[k] + x);
  v_store(smoothed + x, smooth(size, taps + size / 2));
  v_store(differenced + x, differentiate(size, taps + size / 2));
}

// Filters `size` lines down their columns. Writes at least a vector.
PC_INLINE void filter_columns(int size, const uint8_t **lines, int64_t count, int16_t *smoothed,
                              int16_t *differenced) {
  const int64_t last = pc_max(count - I16_LANES, 0);
  uint8_t narrow[MOST_TAPS][I16_LANES];
#pragma GCC unroll 7
  for (int k = 0; k < size; k++)
    if (count < I16_LANES) {
      copy_short(memset(narrow[k], 0, I16_LANES), lines[k], count);
      lines[k] = narrow[k];
    }
  for (int64_t x = 0; x < last; x += I16_LANES)
    filter_columns_at(size, lines, x, smoothed, differenced);
  filter_columns_at(size, lines, last, smoothed, differenced);
}

// Loads the taps around a vector of a line, and returns the middle one.
PC_INLINE const vint *load_taps(int size, vint taps[MOST_TAPS], const int16_t *line) {
#pragma GCC unroll 7
  for (int k = 0; k < size; k++)
    taps[k] = v_load(line + k - size / 2);
  return taps + size / 2;
}
