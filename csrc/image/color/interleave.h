// Words for interleaved channels, which the vocabulary lacks. scalar.h here defines them.
#pragma once

#include "simd/simd.h"

// With `streams`, the address is a whole vector's, and `v_fence` must follow.
WORD void store_or_stream(void *p, vint a, bool streams) {
  if (streams)
    v_stream(p, a);
  else
    v_store(p, a);
}

#if defined(PC_AVX2)
#include "image/color/avx2.h"
#elif defined(PC_AVX512)
#include "image/color/avx512.h"
#elif defined(PC_SSE4)
#include "image/color/sse4.h"
#elif defined(PC_NEON)
#include "image/color/neon.h"
#else
#include "image/color/scalar.h"
#endif
