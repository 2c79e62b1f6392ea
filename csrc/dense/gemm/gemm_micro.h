// The micro-kernel of this ISA, and the size of its tile.
#pragma once

#include "simd/real_lanes.h"

#if defined(PC_AVX2)
#include "dense/gemm/gemm_avx2.h"
#elif defined(PC_AVX512)
#include "dense/gemm/gemm_avx512.h"
#elif defined(PC_SSE4)
#include "dense/gemm/gemm_sse4.h"
#elif defined(PC_NEON)
#include "dense/gemm/gemm_neon.h"
#else
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };

PC_INLINE void add_row(vreal sums[], const real *a, const vreal b[], int vectors) {
  for (int v = 0; v < vectors; v++)
    sums[v] = REAL(fma)(REAL(splat)(*a), b[v], sums[v]);
}
#endif

enum { PANEL = TILE_VECTORS * REAL_LANES }; // columns
