// Masks of bytes as an integer, with a bit for each.
#pragma once

#include "simd/simd.h"

enum { MASK_BYTES = 64, MASK_VECTORS = MASK_BYTES / VECTOR_BYTES };

#if defined(PC_NEON)
WORD uint64_t mask_bits(const vint masks[MASK_VECTORS]) {
  const vint bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const vint fours = vpaddq_u8(vpaddq_u8(masks[0] & bit, masks[1] & bit),
                               vpaddq_u8(masks[2] & bit, masks[3] & bit));
  return vgetq_lane_u64((uint64x2_t)vpaddq_u8(fours, fours), 0);
}
#elif defined(PC_SCALAR)
WORD uint64_t mask_bits(const vint masks[MASK_VECTORS]) {
  uint64_t bits = 0;
  for (int lane = 0; lane < MASK_BYTES; lane++)
    bits |= (uint64_t)(masks[lane / U8_LANES].u8[lane % U8_LANES] & 1) << lane;
  return bits;
}
#elif VECTOR_BYTES == 64
WORD uint64_t mask_bits(const vint masks[MASK_VECTORS]) { return _mm512_movepi8_mask(masks[0]); }
#else
WORD uint64_t mask_bits(const vint masks[MASK_VECTORS]) {
  uint64_t bits = 0;
  for (int v = 0; v < MASK_VECTORS; v++)
    bits |= (uint64_t)(uint32_t)X86(movemask_epi8)(masks[v]) << v * VECTOR_BYTES;
  return bits;
}
#endif
