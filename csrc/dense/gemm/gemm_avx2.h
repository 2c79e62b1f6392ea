// The GEMM micro-kernel on AVX2: 12 sums, 2 vectors of b and a broadcast fill the 16 registers.
#pragma once

#include "platform/compiler.h"

enum { TILE_ROWS = 6, TILE_VECTORS = 2 };

PC_INLINE void add_row(vreal sums[], const real *a, const vreal b[], int vectors) {
#if defined(PC_FLOAT64)
  const vreal factor = _mm256_broadcast_sd(a);
  for (int v = 0; v < vectors; v++)
    sums[v] = _mm256_fmadd_pd(factor, b[v], sums[v]);
#else
  const vreal factor = _mm256_broadcast_ss(a);
  for (int v = 0; v < vectors; v++)
    sums[v] = _mm256_fmadd_ps(factor, b[v], sums[v]);
#endif
  for (int v = 0; v < vectors; v++)
    PC_FINISH_FIRST(sums[v]);
}
