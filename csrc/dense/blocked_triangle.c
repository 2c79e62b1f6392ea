// Substitution with a triangular matrix. It divides, since a reciprocal may overflow.
#include "dense/blocked.h"
#include "dense/vectors.h"
#include "simd/real.h"

enum {
  LEAF = 64, // the largest order that is not split around a product
  ROWS = 4,  // of a tile of sums, which has enough of them to keep the adders busy
  VECTORS = 2,
  WIDTH = VECTORS * REAL_LANES,
  // Unknowns of a single vector that are found between two products.
  STRIDE = REAL_LANES > 8 ? REAL_LANES : 8,
};

// An upper triangle is a lower one with the rows and the columns in reverse.
PC_INLINE matrix as_lower(matrix m, bool upper) {
  if (!upper)
    return m;
  return (matrix){element(m, m.rows - 1, m.columns - 1), m.rows, m.columns, -m.row_step,
                  -m.column_step};
}

// Solves for a few rows of x from `first` on, with all those before them known.
PC_INLINE void solve_tile(matrix lower, bool unit, real *x, int64_t step, int64_t first, int rows) {
  vreal sums[ROWS][VECTORS];
  const real *t[ROWS];
  for (int r = 0; r < rows; r++) {
    t[r] = element(lower, first + r, 0);
    for (int v = 0; v < VECTORS; v++)
      sums[r][v] = VZERO;
  }
  int64_t at = 0;
#pragma GCC unroll 2
  for (int64_t k = 0; k < first; k++, at += lower.column_step, x += step)
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < VECTORS; v++)
        sums[r][v] = REAL(fma)(REAL(splat)(t[r][at]), REAL(load)(x + v * REAL_LANES), sums[r][v]);
#pragma GCC unroll 4
  for (int k = 0; k < rows; k++, at += lower.column_step, x += step)
#pragma GCC unroll 2
    for (int v = 0; v < VECTORS; v++) {
      vreal found = REAL(sub)(REAL(load)(x + v * REAL_LANES), sums[k][v]);
      if (!unit)
        found = REAL(div)(found, REAL(splat)(t[k][at]));
      REAL(store)(x + v * REAL_LANES, found);
#pragma GCC unroll 4
      for (int r = k + 1; r < rows; r++)
        sums[r][v] = REAL(fma)(REAL(splat)(t[r][at]), found, sums[r][v]);
    }
}

// x has WIDTH columns, and no gaps.
PC_FUNCTION(solve_tiles, const triangle *t, real *x) {
  const matrix lower = as_lower(t->m, t->upper);
  const int64_t step = t->upper ? -WIDTH : WIDTH, odd = lower.rows % ROWS;
  if (t->upper)
    x += (lower.rows - 1) * WIDTH;
  for (int64_t row = 0; row < odd; row++)
    solve_tile(lower, t->unit, x, step, row, 1);
  for (int64_t row = odd; row < lower.rows; row += ROWS)
    if (t->unit)
      solve_tile(lower, true, x, step, row, ROWS);
    else
      solve_tile(lower, false, x, step, row, ROWS);
}

static void solve_leaf(triangle t, matrix x, real *scratch) {
  // Rows that are far apart may evict each other before the next columns need them again.
  if (x.columns > 4 * WIDTH) {
    const matrix near = {scratch + LEAF * WIDTH, x.rows, x.rows, spread_step(x.rows), 1};
    copy_matrix(near, t.m);
    t.m = near;
  }
  for (int64_t j = 0; j < x.columns; j += WIDTH) {
    const matrix part = columns_of(x, j, pc_min(j + WIDTH, x.columns));
    const matrix packed = {scratch, x.rows, part.columns, WIDTH, 1};
    if (part.columns < WIDTH)
      memset(scratch, 0, x.rows * WIDTH * sizeof(real));
    copy_matrix(packed, part);
    solve_tiles(&t, scratch);
    copy_matrix(part, packed);
  }
}

PC_INLINE triangle diagonal_block(triangle t, int64_t start, int64_t order) {
  return (triangle){block_of(t.m, start, start, order, order), t.upper, t.unit};
}

void solve_columns(triangle t, matrix x, void *scratch) {
  if (x.rows <= LEAF) {
    solve_leaf(t, x, scratch);
    return;
  }
  const int64_t early = pc_round_up(x.rows / 2, 16), late = x.rows - early;
  const int64_t early_at = t.upper ? late : 0, late_at = t.upper ? 0 : early;
  const matrix known = block_of(x, early_at, 0, early, x.columns);
  const matrix rest = block_of(x, late_at, 0, late, x.columns);
  solve_columns(diagonal_block(t, early_at, early), known, scratch);
  subtract_product(rest, block_of(t.m, late_at, early_at, late, early), known, scratch);
  solve_columns(diagonal_block(t, late_at, late), rest, scratch);
}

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
#pragma GCC unroll 16
  for (int i = 0; i < t.m.rows; i++) {
    real *unknown = x + (t.upper ? t.m.rows - 1 - i : i), rest = *unknown;
#pragma GCC unroll 16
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
  // The odd unknowns go where they leave whole vectors to every product.
  const int64_t odd = x.rows % STRIDE, odd_at = t.m.column_step == 1 ? x.rows - odd : 0;
  for (int64_t done = 0; done < x.rows;)
    if (odd && done == odd_at)
      advance(t, dense.data, done, odd), done += odd;
    else
      advance(t, dense.data, done, STRIDE), done += STRIDE;
  copy_matrix(x, dense);
}
