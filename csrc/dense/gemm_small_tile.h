// The same block of many small products. Each element is one chain of multiply-adds along the
// inner axis, so its bytes do not depend on the tile that it falls in.
#pragma once

#include "dense/matrix.h"
#include "dense/rows_head.h"

enum { MOST_ROWS = 6, MOST_VECTORS = 2 };

// Evenly spaced matrices.
typedef struct {
  matrix first;
  int64_t stride; // in elements
} stack;

// The rows of all but `a` are dense.
typedef struct {
  stack a, b, out;
  stack c; // no data for none
  int64_t count;
  real alpha, beta;
} products;

// A row of a tile is a part of a vector, a vector, or two vectors that may overlap.
PC_INLINE void load_row(vreal row[], const real *p, int vectors, int64_t width) {
  row[0] = vectors == 1 ? load_head(p, width) : REAL(load)(p);
  if (vectors == 2)
    row[1] = REAL(load)(p + width - REAL_LANES);
}

PC_INLINE void store_row(real *p, const vreal row[], int vectors, int64_t width) {
  store_head(p, row[0], vectors == 1 ? width : REAL_LANES);
  if (vectors == 2)
    REAL(store)(p + width - REAL_LANES, row[1]);
}

// The lower rows have a pointer of their own, so that one register holds the offsets of all six.
PC_INLINE void sum_tile(vreal sums[][MOST_VECTORS], const products *p, const real *a, const real *b,
                        int rows, int64_t inner, int vectors, int64_t width) {
  const int64_t row_step = p->a.first.row_step, half = MOST_ROWS / 2;
  const real *halves[] = {a, rows > half ? a + half * row_step : a};
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < vectors; v++)
      sums[r][v] = VZERO;
  for (int64_t k = 0; k < inner; k++) {
    vreal line[MOST_VECTORS];
    load_row(line, b + k * p->b.first.row_step, vectors, width);
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++) {
      const vreal factor = REAL(splat)(halves[r / half][r % half * row_step]);
      for (int v = 0; v < vectors; v++)
        sums[r][v] = REAL(fma)(factor, line[v], sums[r][v]);
    }
    for (int h = 0; h * half < rows; h++) {
      halves[h] += p->a.first.column_step;
      __asm__("" : "+r"(halves[h])); // or the compiler gives each row an offset again
    }
  }
}

PC_INLINE void multiply_tiles(const products *p, int64_t row, int64_t column, int rows,
                              int64_t inner, int vectors, int64_t width) {
  const real *a = element(p->a.first, row, 0), *b = p->b.first.data + column;
  const real *c = p->c.first.data ? element(p->c.first, row, column) : NULL;
  real *out = element(p->out.first, row, column);
  for (int64_t left = p->count; left;
       left--, a += p->a.stride, b += p->b.stride, out += p->out.stride) {
    vreal sums[MOST_ROWS][MOST_VECTORS], line[MOST_VECTORS];
    // Masked loads leave the processor's own prefetcher idle.
    if (!__builtin_constant_p(width) && vectors == 1)
      prefetch_ahead(b, rows * REAL_LANES);
    sum_tile(sums, p, a, b, rows, inner, vectors, width);
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < vectors; v++)
        sums[r][v] = REAL(mul)(sums[r][v], REAL(splat)(p->alpha));
    if (c) {
#pragma GCC unroll 6
      for (int r = 0; r < rows; r++) {
        load_row(line, c + r * p->c.first.row_step, vectors, width);
        for (int v = 0; v < vectors; v++)
          sums[r][v] = REAL(fma)(line[v], REAL(splat)(p->beta), sums[r][v]);
      }
      c += p->c.stride;
    }
    const int64_t out_step = p->out.first.row_step;
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
      store_row(out + r * out_step, sums[r], vectors, width);
  }
}

PC_INLINE void multiply_rows(const products *p, int64_t row, int64_t column, int64_t rows,
                             int vectors, int64_t width) {
  const int64_t inner = p->a.first.columns;
  if (rows == 6)
    multiply_tiles(p, row, column, 6, inner, vectors, width);
  else if (rows == 5)
    multiply_tiles(p, row, column, 5, inner, vectors, width);
  else if (rows == 4)
    multiply_tiles(p, row, column, 4, inner, vectors, width);
  else if (rows == 3)
    multiply_tiles(p, row, column, 3, inner, vectors, width);
  else if (rows == 2)
    multiply_tiles(p, row, column, 2, inner, vectors, width);
  else
    multiply_tiles(p, row, column, 1, inner, vectors, width);
}

PC_FUNCTION(gemm_small_tiles, const products *p, int64_t row, int64_t column, int64_t rows,
            int64_t width) {
  if (width > REAL_LANES)
    multiply_rows(p, row, column, rows, 2, width);
  else if (width == REAL_LANES)
    multiply_rows(p, row, column, rows, 1, REAL_LANES);
  else
    multiply_rows(p, row, column, rows, 1, width & (REAL_LANES - 1));
}

PC_INLINE void multiply_squares(const products *p, int order) {
  const products own = *p; // which no store can change, so it stays in registers
  multiply_tiles(&own, 0, 0, order, order, order > REAL_LANES ? 2 : 1, order);
}

// Orders 2 to 4, where a loop would cost more than the arithmetic.
PC_FUNCTION(gemm_small_squares, const products *p) {
  if (p->out.first.rows == 2)
    multiply_squares(p, 2);
  else if (p->out.first.rows == 3)
    multiply_squares(p, 3);
  else
    multiply_squares(p, 4);
}
