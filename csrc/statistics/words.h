// What the statistics need beyond the vocabulary. words_scalar.h defines what each word means.
#pragma once

#include "simd/simd.h"

#if defined(PC_AVX2)
#include "statistics/words_avx2.h"
#elif defined(PC_SSE4)
#include "statistics/words_sse4.h"
#elif defined(PC_NEON)
#include "statistics/words_neon.h"
#else
#include "statistics/words_scalar.h"
#endif

enum { BLOCK_BYTES = 16, BLOCKS = VECTOR_BYTES / BLOCK_BYTES };

#if VECTOR_BYTES == 16
WORD vint v_swap_blocks(vint a) { return a; }
WORD vint v_last_block(vint a) { return a; } // in every block
WORD vint v_previous_block(vint a) {         // zeros in the first
  (void)a;
  return v_zero();
}
#endif
