// The same block of many small products. Each element is one chain of multiply-adds along the
// inner axis, so its bytes do not depend on the tile that it falls in.
#pragma once

#include "dense/matrix.h"
#include "simd/real_lanes.h"

enum { MOST_ROWS = 6, MOST_VECTORS = 2, FETCH_DISTANCE = 4096 / sizeof(real) };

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

// Elements of each operand, counted from the start of a matrix.
typedef struct {
  int64_t start, count;
} stretch;

#if VECTOR_BYTES == 64
PC_INLINE vreal load_head(const real *p, int64_t count) { return load_up_to(p, count); }
PC_INLINE void store_head(real *p, vreal a, int64_t count) { store_up_to(p, a, count); }
#else
#include "dense/rows_head.h"
#endif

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
  const int64_t a_step = p->a.first.column_step, b_step = p->b.first.row_step;
  const real *halves[] = {a, rows > half ? a + half * row_step : a};
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < vectors; v++)
      sums[r][v] = VZERO;
  for (int64_t left = inner; left > 0; left--, b += b_step) {
    vreal line[MOST_VECTORS];
    load_row(line, b, vectors, width);
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++) {
      const vreal factor = REAL(splat)(halves[r / half][r % half * row_step]);
      for (int v = 0; v < vectors; v++)
        sums[r][v] = REAL(fma)(factor, line[v], sums[r][v]);
    }
    for (int h = 0; h * half < rows; h++) {
      halves[h] += a_step;
      __asm__("" : "+r"(halves[h])); // or the compiler gives each row an offset again
    }
  }
}

PC_INLINE void multiply_tiles(const products *p, int64_t row, int64_t column, int rows,
                              int64_t inner, int vectors, int64_t width, stretch later) {
  const real *a = element(p->a.first, row, 0), *b = p->b.first.data + column;
  const real *c = p->c.first.data ? element(p->c.first, row, column) : NULL;
  real *out = element(p->out.first, row, column);
  for (int64_t left = p->count; left;
       left--, a += p->a.stride, b += p->b.stride, out += p->out.stride) {
    vreal sums[MOST_ROWS][MOST_VECTORS], line[MOST_VECTORS];
    const real *a_start = a - row * p->a.first.row_step;
    const real *out_start = out - row * p->out.first.row_step - column;
    for (int64_t at = later.start; at < later.start + later.count; at += 64 / sizeof(real))
      fetch_later(a_start, at), fetch_later(b - column, at), fetch_later(out_start, at);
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
                             int vectors, int64_t width, stretch later) {
  const int64_t inner = p->a.first.columns;
  if (rows == 6)
    multiply_tiles(p, row, column, 6, inner, vectors, width, later);
  else if (rows == 5)
    multiply_tiles(p, row, column, 5, inner, vectors, width, later);
  else if (rows == 4)
    multiply_tiles(p, row, column, 4, inner, vectors, width, later);
  else if (rows == 3)
    multiply_tiles(p, row, column, 3, inner, vectors, width, later);
  else if (rows == 2)
    multiply_tiles(p, row, column, 2, inner, vectors, width, later);
  else
    multiply_tiles(p, row, column, 1, inner, vectors, width, later);
}

// Inlined, its loops would run out of registers.
__attribute__((noinline)) PC_FUNCTION(gemm_small_tiles, const products *p, int64_t row,
                                      int64_t column, int64_t rows, int64_t width, stretch later) {
  if (width > REAL_LANES)
    multiply_rows(p, row, column, rows, 2, width, later);
  else if (width == REAL_LANES && VECTOR_BYTES < 64)
    multiply_rows(p, row, column, rows, 1, REAL_LANES, later);
  else
    multiply_rows(p, row, column, rows, 1, VECTOR_BYTES < 64 ? width & (REAL_LANES - 1) : width,
                  later);
}

// Neighbouring tiles never overlap, since `out` may be `c`.
PC_INLINE int64_t tile_width(int64_t left) {
  const int64_t most = MOST_VECTORS * REAL_LANES;
  return left <= most ? left : left < most + REAL_LANES ? REAL_LANES : most;
}

// Avoids a last tile with too few sums to keep the adders busy.
PC_INLINE int64_t tile_height(int64_t left) {
  return left <= MOST_ROWS ? left : left < 2 * MOST_ROWS ? (left + 1) / 2 : MOST_ROWS;
}

// Tiles read out of order, which the processor's own prefetcher does not follow. So each asks for
// its share of `fetched` elements of a later matrix.
PC_INLINE void multiply_by_tiles(const products *p, int64_t fetched) {
  const int64_t rows = p->out.first.rows, columns = p->out.first.columns;
  const int64_t tiles =
      pc_divide_up(rows, MOST_ROWS) * pc_divide_up(columns, MOST_VECTORS * REAL_LANES);
  stretch later = {pc_max(fetched, FETCH_DISTANCE), pc_divide_up(fetched, tiles)};
  for (int64_t row = 0, height; row < rows; row += height) {
    height = tile_height(rows - row);
    for (int64_t column = 0, width; column < columns; column += width) {
      width = tile_width(columns - column);
      gemm_small_tiles(p, row, column, height, width, later);
      later.start += later.count;
    }
  }
}

// The same with 64-byte vectors, in the AVX-512 build.
void gemm_small_wide(const products *p, int64_t fetched) PC_SYMBOL(gemm_small_wide);
