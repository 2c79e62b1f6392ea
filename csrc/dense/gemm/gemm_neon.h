// The GEMM micro-kernel on NEON: 24 sums in the 32 registers. Multiplying by a lane needs no
// broadcast.
#pragma once

enum { TILE_ROWS = 6, TILE_VECTORS = 4 };

PC_INLINE void add_row(vreal sums[], const real *a, const vreal b[], int vectors) {
  const real factor = *a;
  for (int v = 0; v < vectors; v++)
#if defined(PC_FLOAT64)
    sums[v] = vfmaq_n_f64(sums[v], b[v], factor);
#else
    sums[v] = vfmaq_n_f32(sums[v], b[v], factor);
#endif
}
