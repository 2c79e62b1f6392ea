// Build: no scheduling
#include "nn/attention/tiles.h"

PC_INLINE void multiply_tile(const panel_product *p, int64_t first, int rows, int vectors) {
  vf32 sums[TILE_ROWS][TILE_VECTORS], line[TILE_VECTORS];
  EACH(r, rows) {
    EACH(v, vectors) { sums[r][v] = VZERO; }
  }
  const int64_t row_step = p->row_step, term_step = p->term_step;
  const float *a = p->a + first * row_step;
#pragma GCC unroll 2
  for (panel_line *b = p->b, *end = b + p->terms; b != end; b++, a += term_step) {
    EACH(v, vectors) { line[v] = (*b)[v]; }
    EACH(r, rows) { add_row(sums[r], a + r * row_step, line, vectors); }
  }
  panel_line *result = p->result + first;
  const vf32 *decay = p->decay;
  if (decay)
    EACH(r, rows) {
      EACH(v, vectors) { sums[r][v] = f32_fma(result[r][v], decay[v], sums[r][v]); }
    }
  EACH(r, rows) {
    EACH(v, vectors) { result[r][v] = sums[r][v]; }
  }
}

// Two tiles of four rows keep more sums in flight than one of six and one of two.
PC_INLINE void multiply_rows(const panel_product *p, int vectors) {
  int64_t r = 0;
  for (; r + TILE_ROWS <= p->rows && (TILE_ROWS == 4 || p->rows - r != 8); r += TILE_ROWS)
    multiply_tile(p, r, TILE_ROWS, vectors);
  for (; TILE_ROWS > 4 && r + 4 <= p->rows; r += 4)
    multiply_tile(p, r, 4, vectors);
  for (; r < p->rows; r++)
    multiply_tile(p, r, 1, vectors);
}

void multiply_panel(const panel_product *product, int vectors) {
  if (vectors == TILE_VECTORS)
    multiply_rows(product, TILE_VECTORS);
  else if (TILE_VECTORS > 2 && vectors == 3)
    multiply_rows(product, 3);
  else if (TILE_VECTORS > 2 && vectors == 2)
    multiply_rows(product, 2);
  else
    multiply_rows(product, 1);
}
