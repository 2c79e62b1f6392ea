// Substitution with a triangular matrix. It divides, since a reciprocal may overflow.
//
// Build: no scheduling
#include "dense/solve/blocked/blocked.h"
#include "simd/real.h"
#include "simd/real_lanes.h"

enum {
  LEAF = 64, // the largest order that is not split around a product
  ROWS = 4,  // of a tile of sums, which has enough of them to keep the adders busy
  VECTORS = 2,
  WIDTH = VECTORS * REAL_LANES,
};

// Solves for a few rows from `first` on. All those before them are known, and copied to x.
PC_INLINE void solve_tile(matrix lower, bool unit, matrix sides, real *x, int64_t first, int rows) {
  real *side = element(sides, first, 0);
  vreal sums[ROWS][VECTORS];
  const real *t[ROWS];
  for (int r = 0; r < rows; r++) {
    t[r] = element(lower, first + r, 0);
    for (int v = 0; v < VECTORS; v++)
      sums[r][v] = VZERO;
  }
  int64_t at = 0;
#pragma GCC unroll 2
  for (int64_t k = 0; k < first; k++, at += lower.column_step, x += WIDTH)
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < VECTORS; v++)
        sums[r][v] = REAL(fma)(REAL(splat)(t[r][at]), REAL(load)(x + v * REAL_LANES), sums[r][v]);
#pragma GCC unroll 4
  for (int k = 0; k < rows; k++, at += lower.column_step, x += WIDTH, side += sides.row_step)
#pragma GCC unroll 2
    for (int v = 0; v < VECTORS; v++) {
      vreal found = REAL(sub)(REAL(load)(side + v * REAL_LANES), sums[k][v]);
      if (!unit)
        found = REAL(div)(found, REAL(splat)(t[k][at]));
      REAL(store)(x + v * REAL_LANES, found);
      REAL(store)(side + v * REAL_LANES, found);
#pragma GCC unroll 4
      for (int r = k + 1; r < rows; r++)
        sums[r][v] = REAL(fma)(REAL(splat)(t[r][at]), found, sums[r][v]);
    }
}

// The sides have WIDTH dense columns, and x has room for them.
PC_FUNCTION(solve_tiles, const triangle *t, matrix sides, real *x) {
  const matrix lower = as_lower(t->m, t->upper);
  const int64_t odd = lower.rows % ROWS;
  if (t->upper)
    sides.data = element(sides, lower.rows - 1, 0), sides.row_step = -sides.row_step;
  for (int64_t row = 0; row < odd; row++)
    solve_tile(lower, t->unit, sides, x, row, 1);
  for (int64_t row = odd; row < lower.rows; row += ROWS)
    if (t->unit)
      solve_tile(lower, true, sides, x, row, ROWS);
    else
      solve_tile(lower, false, sides, x, row, ROWS);
}

static void solve_leaf(triangle t, matrix x, real *scratch) {
  // Rows that are far apart may evict each other before the next columns need them again.
  if (x.columns > 4 * WIDTH) {
    const matrix near = {scratch + 2 * LEAF * WIDTH, x.rows, x.rows, spread_step(x.rows), 1};
    copy_matrix(near, t.m);
    t.m = near;
  }
  for (int64_t j = 0; j < x.columns; j += WIDTH) {
    const matrix part = columns_of(x, j, pc_min(j + WIDTH, x.columns));
    if (part.columns == WIDTH && part.column_step == 1) {
      solve_tiles(&t, part, scratch);
      continue;
    }
    const matrix packed = {scratch + LEAF * WIDTH, x.rows, part.columns, WIDTH, 1};
    if (part.columns < WIDTH)
      memset(packed.data, 0, x.rows * WIDTH * sizeof(real));
    copy_matrix(packed, part);
    solve_tiles(&t, packed, scratch);
    copy_matrix(part, packed);
  }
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
