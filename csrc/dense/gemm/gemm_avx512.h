// The GEMM micro-kernel on AVX-512: 24 sums, 4 vectors of b and a broadcast in the 32 registers.
#pragma once

#include "platform/compiler.h"

enum { TILE_ROWS = 6, TILE_VECTORS = 4 };

PC_INLINE void add_row(vreal sums[], const real *a, const vreal b[], int vectors) {
  const vreal factor = REAL(splat)(*a);
#pragma GCC unroll 4
  for (int v = 0; v < vectors; v++)
    sums[v] = REAL(fma)(factor, b[v], sums[v]);
  for (int v = 0; v < vectors; v++)
    PC_FINISH_FIRST(sums[v]);
}
