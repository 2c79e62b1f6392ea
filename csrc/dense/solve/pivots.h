// When a pivot is lost: so small that rounding alone could have made it of a zero.
//
// Pivot k is y @ a @ x, where x and y end in 1 at k, and would be the null vectors of the leading
// block if the pivot were 0. Each product l[i][j] * u[j][m] brings a rounding error, so the pivot's
// noise is epsilon times the 2-norm of all y[i] * l[i][j] * u[j][m] * x[m]. No scaling of rows or
// columns changes the ratio of the two.
//
// That costs two substitutions, so only doubtful pivots are examined, and then the last as well:
// 1. A pivot is `small` beside the largest entry above it in U. Most matrices have none.
// 2. A small one is `doubtful` unless its whole row is as small, once U's columns are scaled to 1.
// Cholesky's scaling is symmetric, so there a small pivot is a doubtful one.
//
// solver_pivots.cl does the same on a device.
#pragma once

#include <float.h>

#include "simd/real_lanes.h"

#if defined(PC_FLOAT64)
#define REAL_EPSILON DBL_EPSILON
#define LEAST_NORMAL DBL_MIN
#else
#define REAL_EPSILON FLT_EPSILON
#define LEAST_NORMAL FLT_MIN
#endif

// The ratio below which a pivot is small. x and y, and so the noise, grow with the order.
PC_INLINE real small_ratio(int64_t order) {
  return pc_min(order, 1024) * (sizeof(real) == 4 ? 0x1p-12f : 0x1p-24f);
}

// The squares of the terms in one row of U @ x, or in one column of y @ L.
typedef struct {
  vreal diagonal, others;
} squared_terms;

// What such a row and column add to the squared noise of pivot k. The weights put the limit some
// deviations out. The diagonal was rounded at its full size in each of its `updates`, and terms
// that are alike, as in a complete graph's Laplacian, round alike.
PC_INLINE vreal noise_of_step(squared_terms left, squared_terms right, int64_t updates, int64_t k) {
  const vreal all =
      REAL(mul)(REAL(add)(left.diagonal, left.others), REAL(add)(right.diagonal, right.others));
  const vreal alike = REAL(div)(left.diagonal, REAL(add)(left.others, REAL(splat)(LEAST_NORMAL)));
  const vreal weight = REAL(fma)(alike, REAL(splat)(3 * updates), REAL(splat)(3 * updates));
  return REAL(fma)(REAL(mul)(left.diagonal, right.diagonal), weight,
                   REAL(mul)(all, REAL(splat)(pc_min(4 + 2 * k, 25))));
}

// b if either is NaN.
PC_INLINE vreal greater(vreal a, vreal b) { return REAL(select)(REAL(gt)(a, b), a, b); }

// Of two magnitudes, in one instruction. It may be a little high for doubles, and keeps a NaN.
PC_INLINE vreal about_greater(vreal a, vreal b) {
  return REAL(from_bits)(i32_max(REAL(bits)(a), REAL(bits)(b)));
}

// Neither zero, subnormal, infinite nor NaN.
PC_INLINE vint is_normal(vreal a) {
  return v_and(REAL(gt)(REAL(abs)(a), REAL(splat)(LEAST_NORMAL)),
               REAL(gt)(REAL(splat)(__builtin_inf()), REAL(abs)(a)));
}

PC_INLINE real greatest_lane(vreal a) {
  real lanes[REAL_LANES];
  REAL(store)(lanes, a);
  for (int half = REAL_LANES / 2; half; half /= 2)
    for (int k = 0; k < half; k++)
      lanes[k] = lanes[k] > lanes[k + half] ? lanes[k] : lanes[k + half];
  return lanes[0];
}

// `noise` is squared, over the squared pivot, and without epsilon.
PC_INLINE vint is_lost(vreal noise) {
  // Only scales that span the type's whole range overflow the noise, which proves nothing.
  return v_and(REAL(ge)(noise, REAL(splat)(1 / (REAL_EPSILON * REAL_EPSILON))),
               REAL(gt)(REAL(splat)(__builtin_inf()), noise));
}
