// The micro-kernel of Winograd's methods.
#pragma once

#include "nn/conv/conv_winograd.h"

// The product of some tiles' term with a strip of weights. Meanwhile it fetches the weights that
// come next, `pace` bytes for each input channel.
typedef struct {
  const float *a, *b;
  float *out;
  const char *coming;
  int64_t step, depth, pace;
} strip_product;

// Sums over `runs` of `depth` channels, which lie `hop` apart in a and follow each other in b.
PC_INLINE void multiply_group(strip_product p, int rows, int64_t runs, int64_t hop) {
  vf32 sums[GROUP_TILES][STRIP_VECTORS];
  UNROLLED_FOR (int r = 0; r < rows; r++)
    for (int v = 0; v < STRIP_VECTORS; v++)
      sums[r][v] = VZERO;
  for (; runs; runs--, p.a += hop - p.depth) {
    enum { UNROLLED = VECTOR_BYTES == 64 ? 1 : 2 };
#pragma GCC unroll UNROLLED
    for (const float *stop = p.a + p.depth; p.a < stop; p.a++, p.b += STRIP, p.coming += p.pace) {
      vf32 line[STRIP_VECTORS];
      for (int v = 0; v < STRIP_VECTORS; v++)
        line[v] = f32_load(p.b + v * F32_LANES);
      __builtin_prefetch(p.coming);
      UNROLLED_FOR (int r = 0; r < rows; r++)
        add_row(sums[r], p.a + r * p.step, line, STRIP_VECTORS);
    }
  }
  UNROLLED_FOR (int r = 0; r < rows; r++)
    for (int v = 0; v < STRIP_VECTORS; v++)
      f32_store(p.out + r * CHUNK + v * F32_LANES, sums[r][v]);
}
