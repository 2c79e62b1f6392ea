// Multiplying a few rows of a with the panels of a block of b.
#pragma once

#include "dense/gemm_micro.h"
#include "dense/matrix.h"

enum {
  TALL_ROWS = 8, // of a tile one vector wide, which needs as many sums to keep the adders busy
  LINE = 64 / sizeof(real),
};

// Whether a tile can end in a part of a vector.
#if defined(PC_AVX512)
enum { HAS_MASKS = true };
#else
enum { HAS_MASKS = false };
#endif

// Tiles side by side.
typedef struct {
  const real *a, *b;
  int64_t a_row_step, a_step, b_step, panel_step;
  int64_t depth, panels;
  int64_t last_lanes; // of the last vector of a tile's row, that `out` has
  bool streams;       // b is read once, where it lies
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
#if VECTOR_BYTES < 64
#pragma GCC unroll 4
#endif
  for (int64_t k = s->depth, at = 0; k > 0; k--, at += a_step, b += b_step) {
    vreal line[TILE_VECTORS];
    for (int v = 0; v < vectors; v++)
      line[v] = REAL(load)(b + v * REAL_LANES);
    for (int j = 0; streams && j < vectors * REAL_LANES; j += LINE)
      fetch(b, 4 * LINE + j);
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      add_row(sums[r], a[r] + at, line, vectors);
  }
}

PC_INLINE void store_tile(const strip *s, vreal sums[][TILE_VECTORS], int64_t column, int rows,
                          int vectors, int64_t last_lanes) {
  const vreal alpha = REAL(splat)(s->alpha), beta = REAL(splat)(s->beta);
  const int64_t out_step = s->out_step, addend_step = s->addend_step;
  real *out = s->out + column;
  // Every load comes first: it would wait for a store that is a multiple of 4 KiB away.
  if (s->addend) {
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < vectors; v++) {
        const real *old = s->addend + r * addend_step + column + v * REAL_LANES;
        sums[r][v] = scaled_sum(sums[r][v], alpha,
                                load_up_to(old, v + 1 < vectors ? REAL_LANES : last_lanes), beta);
      }
  } else if (s->alpha != 1) {
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < vectors; v++)
        sums[r][v] = REAL(mul)(sums[r][v], alpha);
  }
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < vectors; v++)
      store_up_to(out + r * out_step + v * REAL_LANES, sums[r][v],
                  v + 1 < vectors ? REAL_LANES : last_lanes);
}

PC_INLINE void multiply_strip(const strip *s, int rows, int vectors) {
  for (int64_t panel = 0; panel < s->panels; panel++) {
    real *out = s->out + panel * PANEL;
    const real *b = s->b + panel * s->panel_step;
    vreal sums[TALL_ROWS][TILE_VECTORS];
    // A tile is long enough to hide the wait for its results' lines, and for a's next rows.
    if (s->depth >= 32)
      for (int r = 0; r < rows; r++) {
        for (int j = vectors * REAL_LANES - 1; j > 0; j -= LINE)
          fetch_later(out, r * s->out_step + j);
        if (panel + 1 == s->panels) { // rows that are not aligned have one more line
          fetch_later(s->out, (rows + r) * s->out_step);
          fetch_later(s->source, (rows + r) * s->source_step + s->depth - 1);
        }
        for (int64_t line = 0; line < 16 / LINE && panel * 16 < s->depth; line++)
          fetch_later(s->source, (rows + r) * s->source_step + panel * 16 + line * LINE);
      }
    // Constant steps pay where a step has few sums.
    if (s->streams)
      multiply_tile(s, sums, b, rows, vectors, s->a_step, s->b_step, true);
    else if (VECTOR_BYTES < 64 && s->b_step == vectors * REAL_LANES && s->a_step == 1)
      multiply_tile(s, sums, b, rows, vectors, 1, vectors * REAL_LANES, false);
    else
      multiply_tile(s, sums, b, rows, vectors, s->a_step, s->b_step, false);
    store_tile(s, sums, panel * PANEL, rows, vectors, HAS_MASKS ? s->last_lanes : REAL_LANES);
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

PC_FUNCTION(gemm_tiles, const strip *s, int64_t rows, int64_t vectors) {
  if (vectors == 1 && rows == TALL_ROWS)
    multiply_strip(s, TALL_ROWS, 1);
  else if (vectors == 1)
    multiply_rows(s, rows, 1);
  else if (vectors == 2 || TILE_VECTORS == 2)
    multiply_rows(s, rows, 2);
  else if (vectors == 3)
    multiply_rows(s, rows, 3);
  else
    multiply_rows(s, rows, TILE_VECTORS);
}
