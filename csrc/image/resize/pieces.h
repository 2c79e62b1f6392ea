// A piece is the part of a vector within which one lookup can move bytes: a block, or with AVX-512
// the whole vector.
#pragma once

#include "image/geometry/blocks.h"

#if VECTOR_BYTES == 64
enum { PIECE = VECTOR_BYTES, PIECES = 1 };

// The bytes that `lookup` names, of the pieces at `offsets`.
PC_INLINE vint pick_pieces(const char *row, const int32_t *offsets, vint lookup) {
  return _mm512_maskz_permutexvar_epi8(_mm512_testn_epi8_mask(lookup, u8_splat(ZERO_BYTE)), lookup,
                                       v_load(row + offsets[0]));
}

// Stores whole pieces, `distance` bytes apart.
PC_INLINE void store_pieces(char *to, int64_t distance, vint a) {
  (void)distance;
  v_store(to, a);
}
#else
enum { PIECE = BLOCK, PIECES = BLOCKS };

PC_INLINE vint pick_pieces(const char *row, const int32_t *offsets, vint lookup) {
  return u8_lookup(gather_blocks(row, offsets, 1), lookup);
}

PC_INLINE void store_pieces(char *to, int64_t distance, vint a) {
  scatter_blocks(to, distance, a, BLOCK);
}
#endif
