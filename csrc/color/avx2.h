// The colour words on AVX2.
#pragma once

typedef uint8_t byte_lanes __attribute__((vector_size(32)));
static const byte_lanes PLACE = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                                 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// Shuffles stay within a block, so the vectors' first blocks hold the first half of the memory.
WORD void load_blocks(vint *v, const uint8_t *p, int count) {
  const __m128i *blocks = (const void *)p;
  for (int k = 0; k < count; k++)
    v[k] = _mm256_loadu2_m128i(blocks + count + k, blocks + k);
}

WORD void store_blocks(uint8_t *p, const vint *v, int count) {
  for (int k = 0; k + 1 < count; k += 2)
    v_store(p + 16 * k, _mm256_inserti128_si256(v[k], _mm256_castsi256_si128(v[k + 1]), 1));
  if (count == 3)
    v_store(p + 32, _mm256_blend_epi32(v[2], v[0], 0xF0));
  for (int k = count % 2; k < count; k += 2)
    v_store(p + 16 * (count + k), _mm256_permute2x128_si256(v[k], v[k + 1], 0x31));
}

WORD void store_halves(void *first, void *second, vint a) {
  _mm256_storeu2_m128i(second, first, a);
}

#include "color/x86.h"
