// Few rows of a would not pay for packing a block of b. So b is read once, in order, a slice of
// rows at a time. The sums wait in a buffer between slices, so they round exactly as in an ordinary
// tile.
#pragma once

#include "dense/gemm/gemm_tile.h"

enum { SLICE = 8 }; // more rows of b than this could evict each other from the cache

typedef struct {
  const real *a; // rows that are SLICE apart
  const real *b;
  int64_t b_step, depth, rows, panels;
  real *sums; // for each panel, its rows
} slice;

// The first tile reads b where it lies, and leaves a `copy` for those below.
PC_INLINE void continue_tile(const slice *s, real *kept, const real *a, const real *b, real *copy,
                             int rows, bool copies) {
  const int64_t b_step = s->b_step, depth = s->depth;
  vreal sums[TILE_ROWS][TILE_VECTORS];
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < TILE_VECTORS; v++)
      sums[r][v] = REAL(load)(kept + r * PANEL + v * REAL_LANES);
#pragma GCC unroll 4
  for (int64_t k = 0; k < depth; k++) {
    vreal line[TILE_VECTORS];
    for (int v = 0; v < TILE_VECTORS; v++) {
      line[v] = REAL(load)((copies ? b + k * b_step : copy + k * PANEL) + v * REAL_LANES);
      if (copies)
        REAL(store)(copy + k * PANEL + v * REAL_LANES, line[v]);
    }
    for (int j = 0; copies && j < PANEL; j += LINE)
      fetch_later(b + k * b_step, 4 * LINE + j);
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      add_row(sums[r], a + r * SLICE + k, line, TILE_VECTORS);
  }
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < TILE_VECTORS; v++)
      REAL(store)(kept + r * PANEL + v * REAL_LANES, sums[r][v]);
}

PC_INLINE void continue_rows(const slice *s, real *kept, const real *a, const real *b, real *copy,
                             int64_t rows, bool copies) {
  if (rows == TILE_ROWS)
    continue_tile(s, kept, a, b, copy, TILE_ROWS, copies);
  else if (rows == TILE_ROWS - 1)
    continue_tile(s, kept, a, b, copy, TILE_ROWS - 1, copies);
  else if (rows == TILE_ROWS - 2)
    continue_tile(s, kept, a, b, copy, TILE_ROWS - 2, copies);
  else
    continue_tile(s, kept, a, b, copy, TILE_ROWS - 3, copies);
}

// For more rows than a tile has. They are shared evenly, so no tile is a sliver.
PC_FUNCTION(gemm_slice, const slice *job) {
  const slice s = *job;
  const int64_t tiles = pc_divide_up(s.rows, TILE_ROWS), low = s.rows / tiles,
                high = s.rows % tiles;
  _Alignas(64) real copy[SLICE * PANEL];
  for (int64_t panel = 0; panel < s.panels; panel++) {
    real *kept = s.sums + panel * s.rows * PANEL;
    int64_t row = low + (high > 0);
    continue_rows(&s, kept, s.a, s.b + panel * PANEL, copy, row, true);
    for (int64_t tile = 1, rows; tile < tiles; tile++, row += rows) {
      rows = low + (tile < high);
      continue_rows(&s, kept + row * PANEL, s.a + row * SLICE, NULL, copy, rows, false);
    }
  }
}
