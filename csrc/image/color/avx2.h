// The colour words on AVX2.
#pragma once

typedef uint8_t byte_lanes __attribute__((vector_size(32)));
static const byte_lanes PLACE = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                                 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// Shuffles stay within a block, so of `count` vectors, the first blocks stand for the first half
// of the memory, and each second block lies `16 * count` bytes after its first.
WORD vint load_blocks(const uint8_t *p, int apart) {
  return _mm256_loadu2_m128i((const void *)(p + apart), (const void *)p);
}

WORD void store_blocks(uint8_t *p, const vint *v, int count, bool streams) {
  for (int k = 0; k < count; k++) {
    const vint a = v[2 * k % count], b = v[(2 * k + 1) % count];
    const vint joined = 2 * k + 1 < count ? _mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1)
                        : 2 * k < count   ? _mm256_blend_epi32(a, b, 0xF0)
                                          : _mm256_permute2x128_si256(a, b, 0x31);
    store_or_stream(p + 32 * k, joined, streams);
  }
}

WORD void store_halves(void *first, void *second, vint a) {
  _mm256_storeu2_m128i(second, first, a);
}

#include "image/color/x86.h"
