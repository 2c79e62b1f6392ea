// Finds lost pivots across the batch. A header, since the tiles and the tiny kernels may have
// vectors of different widths.
#pragma once

#include "dense/solve/pivots.h"
#include "dense/solve/small/lanes.h"

enum { MOST_SMALL_ORDER = 64 };

// These take the factors as the first group of a stack. Cholesky's is the lower triangle.

PC_INLINE vreal upper_at(stack a, int64_t row, int64_t column, bool symmetric) {
  return symmetric ? *entry(a, 0, column, row) : *entry(a, 0, row, column);
}

// Cholesky's pivots are squares, and `above` is then the sum of those that were taken off.
PC_INLINE vint is_clear_of(vreal pivot, vreal above, int64_t order) {
  return REAL(gt)(pivot, REAL(mul)(above, REAL(splat)(small_ratio(order))));
}

// The lanes whose pivot k is neither small, nor zero, nor NaN.
PC_INLINE vint is_clear(stack a, int64_t k, bool symmetric) {
  vreal above = VZERO;
#pragma GCC unroll 8
  for (int64_t j = 0; j < k; j++) {
    const vreal u = upper_at(a, j, k, symmetric);
    above = symmetric ? REAL(fma)(u, u, above)
            : j       ? about_greater(above, REAL(abs)(u))
                      : REAL(abs)(u);
  }
  const vreal pivot = *entry(a, 0, k, k);
  return is_clear_of(symmetric ? REAL(mul)(pivot, pivot) : REAL(abs)(pivot), above, a.rows);
}

// Of an LU. A first pivot that is zero or NaN makes the second NaN.
PC_INLINE bool are_all_clear(stack a) {
  vint clear = i32_splat(-1);
#pragma GCC unroll 8
  for (int64_t k = a.rows > 1; k < a.rows; k++)
    clear = v_and(clear, is_clear(a, k, false));
  return !v_any(v_not(clear));
}

// The largest entry of each column of U, and of each row once the columns are scaled by those.
PC_INLINE void measure_upper(stack a, vreal *columns, vreal *rows) {
  for (int64_t m = 0; m < a.rows; m++) {
    columns[m] = rows[m] = VZERO;
    for (int64_t j = 0; j <= m; j++)
      columns[m] = greater(REAL(abs)(*entry(a, 0, j, m)), columns[m]);
    const vreal scale = REAL(div)(REAL(splat)(1), greater(columns[m], REAL(splat)(LEAST_NORMAL)));
    for (int64_t j = 0; j <= m; j++)
      rows[j] = greater(REAL(mul)(REAL(abs)(*entry(a, 0, j, m)), scale), rows[j]);
  }
}

PC_INLINE vint is_doubtful(stack a, int64_t k, const vreal *columns, const vreal *rows) {
  vreal row = VZERO;
  for (int64_t j = 0; j < k; j++)
    row = greater(REAL(mul)(REAL(abs)(*entry(a, 0, k, j)), rows[j]), row);
  return v_not(is_clear_of(REAL(abs)(*entry(a, 0, k, k)), REAL(mul)(row, columns[k]), a.rows));
}

// One step of substitution, with row j of `a`. The terms are scaled before they are squared.
PC_INLINE squared_terms substitute_row(stack a, int64_t j, int64_t k, vreal *x, vreal scale,
                                       bool unit) {
  vreal sum = VZERO, squares = VZERO;
  for (int64_t m = k; m > j; m--) {
    const vreal term = REAL(mul)(*entry(a, 0, j, m), x[m]), scaled = REAL(mul)(term, scale);
    sum = REAL(sub)(sum, term), squares = REAL(fma)(scaled, scaled, squares);
  }
  x[j] = unit ? sum : REAL(div)(sum, *entry(a, 0, j, j));
  sum = REAL(mul)(sum, scale);
  return (squared_terms){REAL(mul)(sum, sum), squares};
}

// The scales cancel, and only keep the squares in range.
PC_INLINE vreal noise_of(stack a, int64_t k, const vreal *rows, bool symmetric) {
  const vreal one = REAL(splat)(1), pivot = REAL(abs)(*entry(a, 0, k, k));
  vreal x[MOST_SMALL_ORDER], y[MOST_SMALL_ORDER], noise = VZERO;
  x[k] = REAL(div)(one, symmetric ? pivot : REAL(sqrt)(pivot)), y[k] = symmetric ? x[k] : one;
  for (int64_t j = k - 1; j >= 0; j--) {
    const vreal scale = symmetric ? one : REAL(div)(rows[j], rows[k]);
    const squared_terms left = substitute_row(turned(a), j, k, y, scale, !symmetric);
    const squared_terms right =
        symmetric ? left : substitute_row(a, j, k, x, REAL(div)(x[k], scale), false);
    noise = REAL(add)(noise, noise_of_step(left, right, j, k));
  }
  return noise;
}

// Puts 0 in place of the pivots that are lost. Only matrices with a small pivot are examined.
PC_INLINE void zero_lost_pivots(stack a, bool symmetric) {
  vreal columns[MOST_SMALL_ORDER], rows[MOST_SMALL_ORDER];
  if (!symmetric)
    measure_upper(a, columns, rows);
  vint any_doubt = v_zero();
  for (int64_t k = 1; k < a.rows; k++) {
    vint doubt = v_not(is_clear(a, k, symmetric));
    if (!symmetric && v_any(doubt))
      doubt = v_and(doubt, is_doubtful(a, k, columns, rows));
    any_doubt = v_or(any_doubt, doubt);
    if (k == a.rows - 1)
      doubt = any_doubt;
    if (v_any(doubt)) {
      vreal *pivot = entry(a, 0, k, k);
      const vint lost = v_and(doubt, is_lost(noise_of(a, k, rows, symmetric)));
      *pivot = REAL(select)(lost, VZERO, *pivot);
    }
  }
}
