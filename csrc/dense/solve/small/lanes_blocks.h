// Transposing contiguous elements of each lane's matrix into vectors, and back.
#pragma once

#include "simd/real_lanes.h"

// A block is 16 bytes of each lane's matrix: transposing those needs no shuffle across halves.
enum { BLOCK = 16 / sizeof(real) };

#if defined(PC_AVX2)
PC_INLINE void load_block(vreal block[BLOCK], const char *p, const int64_t *offsets) {
  for (int k = 0; k < BLOCK; k++)
    block[k] = (vreal)_mm256_loadu2_m128((const float *)(p + offsets[k + BLOCK]),
                                         (const float *)(p + offsets[k]));
  transpose_blocks(block);
}

PC_INLINE void store_block(vreal block[BLOCK], char *p, const int64_t *offsets) {
  transpose_blocks(block);
  for (int k = 0; k < BLOCK; k++)
    _mm256_storeu2_m128((float *)(p + offsets[k + BLOCK]), (float *)(p + offsets[k]),
                        (__m256)block[k]);
}
#else
PC_INLINE void load_block(vreal block[BLOCK], const char *p, const int64_t *offsets) {
  for (int k = 0; k < BLOCK; k++)
    block[k] = REAL(load)(p + offsets[k]);
  transpose(block);
}

PC_INLINE void store_block(vreal block[BLOCK], char *p, const int64_t *offsets) {
  transpose(block);
  for (int k = 0; k < BLOCK; k++)
    REAL(store)(p + offsets[k], block[k]);
}
#endif

PC_INLINE void copy_block(vreal *vectors, int64_t step, char *p, const int64_t *offsets,
                          bool stores) {
  vreal block[BLOCK];
  __asm__("" : "+r"(p)); // or the compiler keeps a pointer for each lane, and runs out of registers
  if (stores) {
    for (int k = 0; k < BLOCK; k++)
      block[k] = vectors[k * step];
    store_block(block, p, offsets);
  } else {
    load_block(block, p, offsets);
    for (int k = 0; k < BLOCK; k++)
      vectors[k * step] = block[k];
  }
}

// The row is at least a block long, and its last block may overlap the one before.
PC_INLINE void copy_row(vreal *vectors, int64_t step, real *row, int64_t length,
                        const int64_t *offsets, bool stores) {
  const int64_t last = length - BLOCK;
  for (int64_t j = 0; j < last; j += BLOCK)
    copy_block(vectors + j * step, step, (char *)(row + j), offsets, stores);
  copy_block(vectors + last * step, step, (char *)(row + last), offsets, stores);
}
