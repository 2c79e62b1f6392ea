// What the factorisations and solvers of small matrices share.
#pragma once

#include "dense/less_product.h"
#include "dense/solve/small/lanes.h"

// The most sums that are kept in registers. Steps are compiled for each count up to it.
enum { MOST_SUMS = 8 };

// Vectors that are evenly spaced.
typedef struct {
  vreal *data;
  int64_t step;
} line;

PC_INLINE line row_from(stack s, int64_t group, int64_t row, int64_t column) {
  return (line){entry(s, group, row, column), s.column_step};
}

PC_INLINE line column_from(stack s, int64_t group, int64_t row, int64_t column) {
  return (line){entry(s, group, row, column), s.row_step};
}

PC_INLINE void load_line(vreal *to, line from, int count) {
  for (int i = 0; i < count; i++)
    to[i] = from.data[i * from.step];
}

PC_INLINE void store_line(line to, const vreal *from, int count) {
  for (int i = 0; i < count; i++)
    to.data[i * to.step] = from[i];
}

// sums[i] is start[i], less a[row + i][d] * x[d] for each d below `depth` in turn.
PC_INLINE void take_products(vreal *sums, int count, line start, stack a, int64_t group,
                             int64_t row, line x, int64_t depth) {
  load_line(sums, start, count);
  const vreal *left = entry(a, group, row, 0);
  for (int64_t d = 0; d < depth; d++)
    for (int i = 0; i < count; i++)
      sums[i] = less_product(sums[i], left[i * a.row_step + d * a.column_step], x.data[d * x.step]);
}

// The row of the first entry of the largest magnitude, in a column that starts in row `top`.
PC_INLINE vreal find_pivots(line column, int64_t count, vreal top) {
  vreal largest = REAL(abs)(column.data[0]), pivots = top, row = top;
  for (int64_t i = 1; i < count; i++) {
    const vreal size = REAL(abs)(column.data[i * column.step]);
    const vint larger = REAL(gt)(size, largest);
    row = REAL(add)(row, REAL(splat)(1));
    largest = REAL(select)(larger, size, largest);
    pivots = REAL(select)(larger, row, pivots);
  }
  return pivots;
}

// Divides rather than multiplies: a reciprocal would overflow for tiny pivots, and let equal rows
// cancel inexactly.
PC_INLINE void divide_by_first(line column, int64_t count) {
  const vreal pivot = column.data[0];
  for (int64_t i = 1; i < count; i++)
    column.data[i * column.step] = REAL(div)(column.data[i * column.step], pivot);
}

// Takes a[i][d] * x[d] off a[i][k], for each d below k and each row i from `first` on.
void reduce_column(const stack *a, int64_t group, int64_t first, int64_t k, line x)
    PC_SYMBOL(reduce_column);

// In each lane, exchanges row k with the row that `pivots` names. Rows are contiguous.
void exchange_lanes(const stack *a, int64_t group, int64_t k, vreal pivots)
    PC_SYMBOL(exchange_lanes);

// Sets the status of the factors that are the tile's square, or for Cholesky's its lower triangle
// as `a` has it. Cholesky keeps the matrix's own diagonal in the tile's `pivots`.
void check_pivots(const tile *t, const stack *a, bool symmetric) PC_SYMBOL(check_pivots);

// Factors the tile's square in place, and sets its pivots and status.
void factor_lu(const tile *t) PC_SYMBOL(factor_lu);

PC_INLINE void exchange(vint lanes, vreal *a, vreal *b) {
  const vreal first = *a, second = *b;
  *a = REAL(select)(lanes, second, first);
  *b = REAL(select)(lanes, first, second);
}
