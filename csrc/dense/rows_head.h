// The first few elements of a row, moved without touching the rest and without a trip through
// memory. Rows of small matrices are mostly shorter than a vector.
#pragma once

#include "dense/quads.h"

PC_INLINE vreal load_quad(const char *p, int64_t bytes) {
  const quad low = read_quad(p, bytes);
#if defined(PC_AVX2)
  return (vreal)_mm256_zextsi128_si256((__m128i)low);
#else
  return REAL(load)(&low);
#endif
}

// From one element to a whole vector; the other lanes are 0.
PC_INLINE vreal load_head(const real *p, int64_t count) {
  const int64_t bytes = count * sizeof(real);
#if defined(PC_AVX2)
  if (!__builtin_constant_p(count) || bytes == 12 || bytes > 16)
    return __builtin_constant_p(count) && count == REAL_LANES ? REAL(load)(p)
                                                              : load_masked(p, count);
#endif
  return load_quad((const char *)p, bytes);
}

// A quad from `p`, and in a wider vector another from `step` elements on.
PC_INLINE vreal load_quads(const real *p, int64_t step) {
#if defined(PC_AVX2)
  return (vreal)_mm256_loadu2_m128((const float *)(p + step), (const float *)p);
#else
  (void)step;
  return REAL(load)(p);
#endif
}

// The last quad, in the place of the first.
PC_INLINE vreal upper_quad(vreal a) {
#if defined(PC_AVX2)
  a = (vreal)_mm256_zextsi128_si256(_mm256_extracti128_si256((vint)a, 1));
#endif
  return a;
}

// Masked stores are slower than these branches on AMD's processors.
PC_INLINE void store_head(real *p, vreal a, int64_t count) {
  if (count == REAL_LANES) {
    REAL(store)(p, a);
    return;
  }
  const int64_t bytes = count * sizeof(real);
  char *to = (char *)p;
  quad rest;
  v_store_block(&rest, REAL(bits)(a));
  if (QUADS > 1 && bytes & 16) {
    memcpy(to, &rest, 16);
    to += 16, v_store_block(&rest, REAL(bits)(upper_quad(a)));
  }
  write_part_of_quad(to, rest, bytes);
}

enum { PREFETCH_BYTES = 3072 };

// Asks for the `count` elements that a stream will reach a little after `p`.
PC_INLINE void prefetch_ahead(const real *p, int64_t count) {
  for (int64_t at = 0; at < count * (int64_t)sizeof(real); at += 64)
    __builtin_prefetch((const void *)((uintptr_t)p + PREFETCH_BYTES + at));
}
