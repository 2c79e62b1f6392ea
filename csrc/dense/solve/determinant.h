// The rare cases of a determinant, which both regimes share. determinant.cl does the same.
#pragma once

#include <math.h>

#include "dense/matrix.h"

// No partial product overflows or underflows. Where none would, the bytes are a plain product's.
static inline real product_in_range(const real *factors, int64_t spacing, int64_t count) {
  real fraction = 1;
  int64_t exponent = 0;
  for (int64_t k = 0; k < count; k++) {
    int own = 0, carried = 0;
    const real next = fraction * (real)frexp(factors[k * spacing], &own);
    fraction = frexp(next, &carried);
    exponent += own + carried;
  }
  return ldexp(fraction, pc_clamp(exponent, -4096, 4096));
}

// For a matrix whose LU stopped at this pivot.
static inline real failed_determinant(matrix a, real pivot) {
  bool is_singular = pivot == pivot;
  for (int64_t i = 0; i < a.rows; i++)
    for (int64_t j = 0; j < a.columns; j++)
      is_singular &= isfinite(*element(a, i, j)) != 0;
  return is_singular ? 0 : NAN;
}
