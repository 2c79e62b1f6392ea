// Dot products, for a b with few columns: the lanes run along the inner axis.
#pragma once

#include "dense/gemm/gemm_block.h"

enum {
  DOT_COLUMNS = 4, // with more, a tile's lanes are full enough
  DOT_ROWS = 3,    // as many as leave all the sums in registers
  // A shorter dot product spends too much of its time adding up the lanes.
  SHORTEST_DOT = 8 * REAL_LANES,
  // Longer pieces add up the lanes less often, but their columns of b must stay in the cache.
  DOT_DEPTH = 4 * DEEPEST,
};

PC_INLINE void add_dots(vreal dots[][DOT_COLUMNS], const real *a[], const real *b, int64_t step,
                        int64_t k, int columns, int64_t count) {
  vreal rows[DOT_ROWS];
  for (int r = 0; r < DOT_ROWS; r++) {
    rows[r] = count == REAL_LANES ? REAL(load)(a[r] + k) : load_part(a[r] + k, count);
    fetch(a[r], k + LINES_AHEAD * LINE);
  }
  for (int c = 0; c < columns; c++) {
    const vreal column = REAL(load)(b + c * step + k);
    for (int r = 0; r < DOT_ROWS; r++)
      dots[r][c] = REAL(fma)(rows[r], column, dots[r][c]);
  }
}

// The columns of b lie `b_step` apart, padded with zeros.
PC_INLINE void dot_rows(const block *b, int columns) {
  real sums[DOT_ROWS * PANEL] = {0};
  for (int64_t row = 0; row < b->out.rows; row += DOT_ROWS) {
    const int64_t rows = pc_min(b->out.rows - row, DOT_ROWS), depth = b->a.columns;
    const real *a[DOT_ROWS];
    vreal dots[DOT_ROWS][DOT_COLUMNS];
    for (int r = 0; r < DOT_ROWS; r++) {
      a[r] = element(b->a, row + pc_min(r, rows - 1), 0);
      for (int c = 0; c < columns; c++)
        dots[r][c] = VZERO;
    }
    int64_t k = 0;
    for (; k + REAL_LANES <= depth; k += REAL_LANES)
      add_dots(dots, a, b->panels, b->b_step, k, columns, REAL_LANES);
    if (k < depth)
      add_dots(dots, a, b->panels, b->b_step, k, columns, (depth - k) & (REAL_LANES - 1));
    for (int r = 0; r < DOT_ROWS; r++)
      for (int c = 0; c < columns; c++)
        sums[r * PANEL + c] = lane_sum(dots[r][c]);
    finish_sums(sums, block_of(b->out, row, 0, rows, b->out.columns),
                part_of(b->addend, row, 0, rows, b->out.columns), b->alpha, b->beta);
  }
}

PC_FUNCTION(gemm_dots, block *job, matrix b, real *scratch) {
  job->b_step = pc_round_up(b.rows, REAL_LANES);
  job->panels = scratch;
  pack_panel(scratch, transposed(b), job->b_step);
  if (b.columns == 1)
    dot_rows(job, 1);
  else if (b.columns == 2)
    dot_rows(job, 2);
  else if (b.columns == 3)
    dot_rows(job, 3);
  else
    dot_rows(job, 4);
}
