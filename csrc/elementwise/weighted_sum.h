// Sums of two vectors of bytes, with whole weights that fit int8 and an offset. They must fit
// int16.
#pragma once

#include "simd/simd.h"

typedef struct {
  vint of_a, of_b, offset;
} byte_weights;

PC_INLINE byte_weights splat_weights(const int64_t from[3]) {
  return (byte_weights){i16_splat(from[0]), i16_splat(from[1]), i16_splat(from[2])};
}

// For the first or second half of each block.
PC_INLINE vint whole_sum(vint a, vint b, const byte_weights *by, int half) {
#if defined(PC_AVX512) || defined(PC_AVX2) || defined(PC_SSE4)
  const vint pairs = v_or(v_and(by->of_a, i16_splat(255)), i16_mul(by->of_b, i16_splat(256)));
  return i16_add(X86(maddubs_epi16)(half ? u8_zip1(a, b) : u8_zip0(a, b), pairs), by->offset);
#else
  return i16_add(i16_add(i16_mul(half ? u8_widen1(a) : u8_widen0(a), by->of_a),
                         i16_mul(half ? u8_widen1(b) : u8_widen0(b), by->of_b)),
                 by->offset);
#endif
}

PC_INLINE vint saturated_sum(vint a, vint b, const byte_weights *by) {
  return u8_pack_i16(whole_sum(a, b, by, 0), whole_sum(a, b, by, 1));
}
