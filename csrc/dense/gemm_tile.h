// Multiplying a few rows of a with the panels of a block of b.
#pragma once

#include "dense/gemm_micro.h"
#include "dense/matrix.h"

enum {
  TALL_ROWS = 8, // of a tile one vector wide, which needs as many sums to keep the adders busy
  LINE = 64 / sizeof(real),
};

// Tiles side by side.
typedef struct {
  const real *a, *b;
  int64_t a_row_step, a_step, b_step, panel_step;
  int64_t depth, panels;
  real *out;
  const real *addend; // with dense rows, or NULL
  int64_t out_step, addend_step;
  real alpha, beta;
  const real *source; // where a lies, even if it was copied: the rows below it are fetched
  int64_t source_step;
} strip;

PC_INLINE vreal scaled_sum(vreal sum, vreal alpha, vreal addend, vreal beta) {
  return REAL(fma)(addend, beta, REAL(mul)(sum, alpha));
}

PC_INLINE void fetch(const real *p, int64_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)p + offset * sizeof(real)));
}

// Only as far as level 2: rows that are a power of two apart would evict the ones in use.
PC_INLINE void fetch_later(const real *p, int64_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)p + offset * sizeof(real)), 0, 2);
}

PC_INLINE void multiply_tile(const strip *s, vreal sums[][TILE_VECTORS], const real *b, int rows,
                             int vectors, int64_t a_step, int64_t b_step, bool streams) {
  const real *a[TALL_ROWS];
  for (int r = 0; r < rows; r++) {
    a[r] = s->a + r * s->a_row_step;
    for (int v = 0; v < vectors; v++)
      sums[r][v] = VZERO;
  }
#pragma GCC unroll 4
  for (int64_t k = s->depth, at = 0; k > 0; k--, at += a_step, b += b_step) {
    vreal line[TILE_VECTORS];
    for (int v = 0; v < vectors; v++)
      line[v] = REAL(load)(b + v * REAL_LANES);
    if (streams)
      fetch(b, 4 * LINE);
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      add_row(sums[r], a[r] + at, line, vectors);
  }
}

PC_INLINE void multiply_strip(const strip *s, int rows, int vectors) {
  for (int64_t panel = 0; panel < s->panels; panel++) {
    real *out = s->out + panel * PANEL;
    const real *b = s->b + panel * s->panel_step;
    vreal sums[TALL_ROWS][TILE_VECTORS];
    // A tile is long enough to hide the wait for its results' lines, and for a's next rows.
    if (s->depth >= 32)
      for (int r = 0; r < rows; r++) {
        fetch_later(out, r * s->out_step + PANEL - 1);
        if (panel + 1 == s->panels) { // rows that are not aligned have one more line
          fetch_later(s->out, (rows + r) * s->out_step);
          fetch_later(s->source, (rows + r) * s->source_step + s->depth - 1);
        }
        for (int64_t line = 0; line < 16 / LINE && panel * 16 < s->depth; line++)
          fetch_later(s->source, (rows + r) * s->source_step + panel * 16 + line * LINE);
      }
    if (s->b_step == PANEL && s->a_step == 1)
      multiply_tile(s, sums, b, rows, vectors, 1, PANEL, false);
    else if (s->b_step == PANEL)
      multiply_tile(s, sums, b, rows, vectors, s->a_step, PANEL, false);
    else
      multiply_tile(s, sums, b, rows, vectors, s->a_step, s->b_step, true);
    const vreal alpha = REAL(splat)(s->alpha), beta = REAL(splat)(s->beta);
    const int64_t out_step = s->out_step, addend_step = s->addend_step;
    const real *addend = s->addend;
    // Every load comes first: it would wait for a store that is a multiple of 4 KiB away.
    if (addend) {
#pragma GCC unroll 8
      for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
          sums[r][v] = scaled_sum(
              sums[r][v], alpha,
              REAL(load)(addend + r * addend_step + panel * PANEL + v * REAL_LANES), beta);
    } else {
#pragma GCC unroll 8
      for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
          sums[r][v] = REAL(mul)(sums[r][v], alpha);
    }
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < vectors; v++)
        REAL(store)(out + r * out_step + v * REAL_LANES, sums[r][v]);
  }
}

PC_INLINE void multiply_rows(const strip *s, int64_t rows, int vectors) {
  if (rows == TILE_ROWS)
    multiply_strip(s, TILE_ROWS, vectors);
  else if (rows == 5 && TILE_ROWS > 5)
    multiply_strip(s, 5, vectors);
  else if (rows == 4 && TILE_ROWS > 4)
    multiply_strip(s, 4, vectors);
  else if (rows == 3)
    multiply_strip(s, 3, vectors);
  else if (rows == 2)
    multiply_strip(s, 2, vectors);
  else
    multiply_strip(s, 1, vectors);
}

PC_FUNCTION(gemm_tiles, const strip *s, int64_t rows) { multiply_rows(s, rows, TILE_VECTORS); }

// One vector wide.
PC_FUNCTION(gemm_narrow_tile, const strip *s, int64_t rows) {
  if (rows == TALL_ROWS)
    multiply_strip(s, TALL_ROWS, 1);
  else
    multiply_rows(s, rows, 1);
}
