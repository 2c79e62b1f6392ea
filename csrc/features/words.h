// What finding sparse points needs beyond the vocabulary.
#pragma once

#include "simd/simd.h"

// A mask of bytes as an integer, with one bit set for each true lane. NEON's are four bits apart.
#if defined(PC_AVX2)
WORD uint64_t u8_mask_bits(vint mask) { return (uint32_t)_mm256_movemask_epi8(mask); }
#elif defined(PC_SSE4)
WORD uint64_t u8_mask_bits(vint mask) { return _mm_movemask_epi8(mask); }
#elif defined(PC_NEON)
WORD uint64_t u8_mask_bits(vint mask) {
  return (uint64_t)vshrn_n_u16((uint16x8_t)mask, 4) & 0x1111111111111111;
}
#else
WORD uint64_t u8_mask_bits(vint mask) {
  uint64_t bits = 0;
  for (int lane = 0; lane < U8_LANES; lane++)
    bits |= (uint64_t)(mask.u8[lane] & 1) << lane;
  return bits;
}
#endif

// The first true lane of such bits, which are not all zero.
WORD int first_lane(uint64_t bits) {
#ifdef PC_NEON
  return __builtin_ctzll(bits) / 4;
#else
  return __builtin_ctzll(bits);
#endif
}
