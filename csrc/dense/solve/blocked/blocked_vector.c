// Substitution for a single right-hand side.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/blocked/blocked.h"
#include "simd/real.h"
#include "simd/real_lanes.h"

enum { STRIDE = 8 }; // unknowns that are found between two products
_Static_assert(STRIDE % REAL_LANES == 0, "products take whole vectors");

// y -= m @ x for a few dense rows of whole vectors.
PC_INLINE void subtract_dots(real *y, matrix m, const real *x) {
  vreal sums[STRIDE];
  for (int r = 0; r < m.rows; r++)
    sums[r] = VZERO;
  for (int64_t k = 0; k < m.columns; k += REAL_LANES)
    for (int r = 0; r < m.rows; r++)
      sums[r] = REAL(fma)(REAL(load)(m.data + r * m.row_step + k), REAL(load)(x + k), sums[r]);
  for (int r = 0; r < m.rows; r++)
    y[r] -= lane_sum(sums[r]);
}

// The same for a few dense columns.
PC_INLINE void subtract_columns(real *y, matrix m, const real *x) {
  vreal factors[STRIDE];
  for (int c = 0; c < m.columns; c++)
    factors[c] = REAL(splat)(x[c]);
  for (int64_t i = 0; i < m.rows; i += REAL_LANES) {
    vreal sum = VZERO;
    for (int c = 0; c < m.columns; c++)
      sum = REAL(fma)(REAL(load)(m.data + c * m.column_step + i), factors[c], sum);
    REAL(store)(y + i, REAL(sub)(REAL(load)(y + i), sum));
  }
}

PC_INLINE void substitute(triangle t, real *x) {
  const matrix lower = as_lower(t.m, t.upper);
  real found[STRIDE];
#pragma GCC unroll 8
  for (int i = 0; i < t.m.rows; i++) {
    real *unknown = x + (t.upper ? t.m.rows - 1 - i : i), rest = *unknown;
#pragma GCC unroll 8
    for (int k = 0; k < i; k++)
      rest -= *element(lower, i, k) * found[k];
    *unknown = found[i] = t.unit ? rest : rest / *element(lower, i, i);
  }
}

// Finds `count` more unknowns. Dense rows look back at those that are `done`, and dense columns
// ahead to the others, so that the matrix is read in order.
PC_INLINE void advance(triangle t, real *x, int64_t done, int count) {
  const int64_t ahead = t.m.rows - done - count, at = t.upper ? ahead : done;
  const int64_t done_at = t.upper ? at + count : 0, ahead_at = t.upper ? 0 : at + count;
  if (t.m.column_step == 1 && done)
    subtract_dots(x + at, block_of(t.m, at, done_at, count, done), x + done_at);
  substitute(diagonal_block(t, at, count), x + at);
  if (t.m.column_step != 1 && ahead)
    subtract_columns(x + ahead_at, block_of(t.m, ahead_at, at, ahead, count), x + at);
}

void solve_vector(triangle t, matrix x, void *scratch) {
  const matrix dense = {x.row_step == 1 ? x.data : scratch, x.rows, 1, 1, 1};
  copy_matrix(dense, x);
  // The unknowns beyond a multiple of STRIDE are solved last if rows are dense, and else first, so
  // that every product has whole vectors.
  const int64_t odd = x.rows % STRIDE, odd_at = t.m.column_step == 1 ? x.rows - odd : 0;
  for (int64_t done = 0; done < x.rows;)
    if (odd && done == odd_at)
      advance(t, dense.data, done, odd), done += odd;
    else
      advance(t, dense.data, done, STRIDE), done += STRIDE;
  copy_matrix(x, dense);
}
