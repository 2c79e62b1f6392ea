// Words that cross the lanes of `real` vectors: transposes, sums across lanes and partial rows.
#pragma once

#include "simd/real.h"

#define VZERO REAL(splat)(0)

// Each ISA provides:
//   load_transposed(columns, p, step): the square whose rows start at p, `step` elements apart
//   transpose(square): the same, in registers
//   lane_sum(a): in a fixed order
#if defined(PC_AVX2)
#include "simd/real_lanes_avx2.h"
#elif defined(PC_AVX512)
#include "simd/real_lanes_avx512.h"
#else
#include "simd/real_lanes_128.h"
#endif

// Fewer than a vector of elements; the other lanes are 0.
PC_INLINE vreal load_part(const real *p, int64_t count) {
#if defined(PC_AVX2) || defined(PC_AVX512)
  return load_masked(p, count);
#else
  real lanes[REAL_LANES] = {0};
  copy_short(lanes, p, (count & (REAL_LANES - 1)) * sizeof(real));
  return REAL(load)(lanes);
#endif
}

PC_INLINE void store_part(real *p, vreal a, int64_t count) {
#if defined(PC_AVX512)
  store_masked(p, a, count);
#else
  real lanes[REAL_LANES];
  REAL(store)(lanes, a);
  copy_short(p, lanes, (count & (REAL_LANES - 1)) * sizeof(real));
#endif
}

// `count` reals, if that is less than a vector.
PC_INLINE vreal load_up_to(const real *p, int64_t count) {
#if defined(PC_AVX512)
  if (!__builtin_constant_p(count))
    return load_masked(p, pc_min(count, REAL_LANES));
#endif
  return count >= REAL_LANES ? REAL(load)(p) : load_part(p, count);
}

PC_INLINE void store_up_to(real *p, vreal a, int64_t count) {
#if defined(PC_AVX512)
  if (!__builtin_constant_p(count))
    return store_masked(p, a, pc_min(count, REAL_LANES));
#endif
  if (count >= REAL_LANES)
    REAL(store)(p, a);
  else
    store_part(p, a, count);
}
