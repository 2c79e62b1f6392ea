// The GEMM micro-kernel on SSE4. Each product needs a register of its own, so there are 8 sums.
#pragma once

enum { TILE_ROWS = 4, TILE_VECTORS = 2 };

PC_INLINE void add_row(vreal sums[], const real *a, const vreal b[], int vectors) {
#if defined(PC_FLOAT64)
  const vreal factor = _mm_loaddup_pd(a);
  for (int v = 0; v < vectors; v++)
    sums[v] = _mm_add_pd(sums[v], _mm_mul_pd(factor, b[v]));
#else
  const vreal factor = _mm_load1_ps(a);
  for (int v = 0; v < vectors; v++)
    sums[v] = _mm_add_ps(sums[v], _mm_mul_ps(factor, b[v]));
#endif
}
