// The colour words on SSE4.1.
#pragma once

typedef uint8_t byte_lanes __attribute__((vector_size(16)));
static const byte_lanes PLACE = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

WORD vint load_blocks(const uint8_t *p, int apart) {
  (void)apart;
  return v_load(p);
}

WORD void store_blocks(uint8_t *p, const vint *v, int count, bool streams) {
  for (int k = 0; k < count; k++)
    store_or_stream(p + 16 * k, v[k], streams);
}

WORD void store_halves(void *first, void *second, vint a) {
  _mm_storel_epi64(first, a);
  _mm_storel_epi64(second, _mm_unpackhi_epi64(a, a));
}

#include "image/color/x86.h"
