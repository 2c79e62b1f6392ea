// The loops around the micro-kernel, for each size of tile.
//
// Build: no scheduling
#include "dense/gemm/gemm_tile.h"
#include "simd/real.h"

enum { FETCHED = PANEL * sizeof(real) / 4 }; // of a row of a, for each panel

// Where a tile has got to along the inner axis. Every third row of a has a pointer, so that one
// register holds the offsets of the others.
typedef struct {
  const real *a[(TALL_ROWS + 2) / 3], *b;
} cursor;

PC_INLINE void add_terms(vreal sums[][TILE_VECTORS], cursor *at, int64_t count, int rows,
                         int vectors, int64_t a_row_step, int64_t a_step, int64_t b_step,
                         bool streams) {
#if VECTOR_BYTES < 64
#pragma GCC unroll 4
#endif
  for (; count > 0; count--, at->b += b_step) {
    vreal line[TILE_VECTORS];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++)
      line[v] = REAL(load)(at->b + v * REAL_LANES);
    for (int j = 0; streams && j < vectors * REAL_LANES; j += LINE)
      fetch(at->b, 4 * LINE + j);
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      add_row(sums[r], at->a[r / 3] + r % 3 * a_row_step, line, vectors);
#pragma GCC unroll 3
    for (int r = 0; r < rows; r += 3) {
      at->a[r / 3] += a_step;
      if (!__builtin_constant_p(a_step))
        __asm__("" : "+r"(at->a[r / 3])); // or the compiler gives each row a register again
    }
  }
}

// Asks for row r of the next tile's results, and for this panel's share of that row of a in the
// next strip.
PC_INLINE void fetch_next(const strip *s, int64_t panel, int64_t r, int rows, int vectors) {
  const bool last = panel + 1 == s->panels;
  const int64_t out = last ? (rows + r) * s->out_step : r * s->out_step + (panel + 1) * PANEL;
  for (int j = vectors * REAL_LANES - 1; j > 0; j -= LINE)
    fetch_later(s->out, out + j);
  const int64_t source = (rows + r) * s->source_step;
  for (int j = 0; j < FETCHED && panel * FETCHED < s->depth; j += LINE)
    fetch_later(s->source, source + panel * FETCHED + j);
  if (last) { // rows that are not aligned have one more line
    fetch_later(s->out, out);
    fetch_later(s->source, source + s->depth - 1);
  }
}

PC_INLINE void multiply_tile(const strip *s, vreal sums[][TILE_VECTORS], int64_t panel, int rows,
                             int vectors, int64_t a_step, int64_t b_step, bool streams) {
  const int64_t a_row_step = s->a_row_step;
  cursor at = {.b = s->b + panel * s->panel_step};
#pragma GCC unroll 3
  for (int r = 0; r < rows; r += 3)
    at.a[r / 3] = s->a + r * a_row_step;
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++)
      sums[r][v] = VZERO;
#if VECTOR_BYTES == 64
  // The prefetches are spread over the loop, since all at once they would hold up the loads of b.
  const int64_t share = s->fetches ? pc_divide_up(s->depth, rows) : s->depth;
#pragma GCC unroll 1
  for (int64_t r = 0, left = s->depth; left > 0; r++, left -= share) {
    if (s->fetches)
      fetch_next(s, panel, r, rows, vectors);
    add_terms(sums, &at, pc_min(left, share), rows, vectors, a_row_step, a_step, b_step, streams);
  }
#else
  add_terms(sums, &at, s->depth, rows, vectors, a_row_step, a_step, b_step, streams);
#endif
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
#pragma GCC unroll 4
      for (int v = 0; v < vectors; v++) {
        const real *old = s->addend + r * addend_step + column + v * REAL_LANES;
        sums[r][v] = scaled_sum(sums[r][v], alpha,
                                load_up_to(old, v + 1 < vectors ? REAL_LANES : last_lanes), beta);
      }
  } else if (s->alpha != 1) {
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
      for (int v = 0; v < vectors; v++)
        sums[r][v] = REAL(mul)(sums[r][v], alpha);
  }
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++)
      store_up_to(out + r * out_step + v * REAL_LANES, sums[r][v],
                  v + 1 < vectors ? REAL_LANES : last_lanes);
}

PC_INLINE void multiply_strip(const strip *s, int rows, int vectors) {
  for (int64_t panel = 0; panel < s->panels; panel++) {
    vreal sums[TALL_ROWS][TILE_VECTORS];
    if (VECTOR_BYTES < 64 && s->fetches)
      for (int r = 0; r < rows; r++)
        fetch_next(s, panel, r, rows, vectors);
    // Narrow vectors do little arithmetic for each address, so the usual steps are compiled as
    // constants.
    if (vectors == TILE_VECTORS && s->streams)
      multiply_tile(s, sums, panel, rows, vectors, s->a_step, s->b_step, true);
    else if (VECTOR_BYTES < 64 && s->b_step == vectors * REAL_LANES && s->a_step == 1)
      multiply_tile(s, sums, panel, rows, vectors, 1, vectors * REAL_LANES, false);
    else
      multiply_tile(s, sums, panel, rows, vectors, s->a_step, s->b_step, false);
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

void gemm_tiles(const strip *s, int64_t rows, int64_t vectors) {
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
