// The horizontal sums of bytes under [1 2 1] and [1 4 6 4 1], and the rounding of their blurs.
#pragma once

#include "image/filters/walk.h"

// With one channel on x86, neighbouring bytes can be weighed where they lie, without zips. The
// sums are then those of the even pixels and of the odd ones.
PC_INLINE bool weighs_in_place(const stencil_band *band) {
#if defined(PC_AVX512) || defined(PC_AVX2) || defined(PC_SSE4)
  return band->channels == 1;
#else
  return (void)band, false;
#endif
}

PC_INLINE vint even_sums(const char *source) {
  const vint pairs =
      i16_add(u8_weigh_pairs(v_load(source), 1, 4), u8_weigh_pairs(v_load(source + 2), 6, 4));
  return i16_add(pairs, v_and(v_load(source + 4), i16_splat(255)));
}

PC_INLINE vint odd_sums(const char *source) {
  const vint pairs =
      i16_add(u8_weigh_pairs(v_load(source + 2), 4, 6), u8_weigh_pairs(v_load(source + 4), 4, 1));
  return i16_add(pairs, u16_shr(v_load(source), 8));
}

// For the first or second half of each block.
PC_INLINE vint weigh_taps(const vint taps[], int size, int half) {
  const vint last = widen_half(half, taps[size - 1]);
#ifdef PC_NEON // each tap is one widening product or sum
  vint sum = i16_add(widen_half(half, taps[0]), last);
#pragma GCC unroll 3
  for (int k = 1; k < size - 1; k++) {
    const vint weight = u8_splat(size == 3 ? 2 : k == 2 ? 6 : 4);
    sum = (vint)(half ? vmlal_high_u8(U16(sum), taps[k], weight)
                      : vmlal_u8(U16(sum), vget_low_u8(taps[k]), vget_low_u8(weight)));
  }
  return sum;
#else
  if (size == 3)
    return i16_add(weigh_half(half, taps[0], taps[1], 1, 2), last);
  return i16_add(
      i16_add(weigh_half(half, taps[0], taps[1], 1, 4), weigh_half(half, taps[2], taps[3], 6, 4)),
      last);
#endif
}

PC_INLINE vint zipped_sums(const char *source, int64_t channels, int size, int half) {
  vint taps[5];
  UNROLLED (k, size)
    taps[k] = v_load(source + k * channels);
  return weigh_taps(taps, size, half);
}

// Ties round up.
PC_INLINE vint binomial_mean(vint sum, int size) {
  return size == 3 ? i16_mul_q15(sum, i16_splat(32768 / 16))
                   : u16_shr(i16_add(sum, i16_splat(128)), 8);
}

// Two vectors of sums as bytes, in the order of `u8_pack_i16`.
PC_INLINE vint binomial_bytes(const vint sums[2], int size) {
#ifdef PC_NEON
  return size == 3 ? vrshrn_high_n_u16(vrshrn_n_u16(U16(sums[0]), 4), U16(sums[1]), 4)
                   : vrshrn_high_n_u16(vrshrn_n_u16(U16(sums[0]), 8), U16(sums[1]), 8);
#else
  return u8_pack_i16(binomial_mean(sums[0], size), binomial_mean(sums[1], size));
#endif
}

// The context is the size. Either step keeps `2 * (size - 1)` vectors.
PC_INLINE void binomial_zipped_step(walker *at, const void *context) {
  const int size = *(const int *)context;
  vint sums[2];
  UNROLLED (half, 2)
    sums[half] = add_neighbours(PC_I16, at->kept + half * (size - 1), size - 1,
                                zipped_sums(at->source, at->channels, size, half));
  at->results[0] = binomial_bytes(sums, size);
}

PC_INLINE void binomial_in_place_step(walker *at, const void *context) {
  (void)context;
  const vint even = add_neighbours(PC_I16, at->kept, 4, even_sums(at->source));
  const vint odd = add_neighbours(PC_I16, at->kept + 4, 4, odd_sums(at->source));
  at->results[0] =
      v_or(binomial_mean(even, 5), v_and(i16_add(odd, i16_splat(128)), i16_splat(-256)));
}
