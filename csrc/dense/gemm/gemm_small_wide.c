// The tiles of gemm_small.c, for rows that fill more than half of an AVX-512 vector.
//
// Build: no scheduling
#include "simd/real.h"

#if defined(PC_AVX512)
#include "dense/gemm/gemm_small_tile.h"

void gemm_small_wide(const products *p, int64_t fetched) { multiply_by_tiles(p, fetched); }
#endif
