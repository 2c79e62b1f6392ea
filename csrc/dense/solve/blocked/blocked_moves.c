// Copying, filling and exchanging parts of matrices, along whichever axis is dense.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/blocked/blocked.h"
#include "simd/real.h"
#include "simd/real_lanes.h"

PC_INLINE bool runs_down(matrix m) {
  return m.row_step == 1 && (m.column_step != 1 || m.columns == 1);
}

// Where the vector at `at` starts, if the last one overlaps its neighbour rather than the end.
PC_INLINE int64_t inside(int64_t at, int64_t length) { return pc_min(at, length - REAL_LANES); }

PC_INLINE void copy_rows(matrix to, matrix from) {
  const int64_t last = to.columns - REAL_LANES;
  for (int64_t i = 0; i < to.rows; i++) {
    const int64_t ahead = pc_min(4, to.rows - 1 - i);
    real *target = to.data + i * to.row_step;
    const real *source = from.data + i * from.row_step;
    for (int64_t j = 0; j < last; j += REAL_LANES) {
      // A short row ends before the processor has learnt to read ahead.
      __builtin_prefetch(source + ahead * from.row_step + j);
      __builtin_prefetch(target + ahead * to.row_step + j, 1);
      REAL(store)(target + j, REAL(load)(source + j));
    }
    REAL(store)(target + last, REAL(load)(source + last));
  }
}

PC_INLINE void copy_square(matrix to, matrix from, int64_t i, int64_t j) {
  i = inside(i, to.rows), j = inside(j, to.columns);
  vreal square[REAL_LANES];
  load_transposed(square, from.data + i + j * from.column_step, from.column_step);
  for (int r = 0; r < REAL_LANES; r++)
    REAL(store)(to.data + (i + r) * to.row_step + j, square[r]);
}

// The inner loop is the shorter one, so that both sides use a cache line up before they lose it.
PC_INLINE void copy_columns_to_rows(matrix to, matrix from) {
  if (to.columns <= to.rows)
    for (int64_t i = 0; i < to.rows; i += REAL_LANES)
      for (int64_t j = 0; j < to.columns; j += REAL_LANES)
        copy_square(to, from, i, j);
  else
    for (int64_t j = 0; j < to.columns; j += REAL_LANES)
      for (int64_t i = 0; i < to.rows; i += REAL_LANES)
        copy_square(to, from, i, j);
}

void copy_matrix(matrix to, matrix from) {
  if (to.data == from.data)
    return;
  if (runs_down(to))
    to = transposed(to), from = transposed(from);
  const bool has_vectors = to.column_step == 1 && to.columns >= REAL_LANES;
  if (has_vectors && from.column_step == 1)
    copy_rows(to, from);
  else if (has_vectors && from.row_step == 1 && to.rows >= REAL_LANES)
    copy_columns_to_rows(to, from);
  else
    for (int64_t i = 0; i < to.rows; i++)
      for (int64_t j = 0; j < to.columns; j++)
        *element(to, i, j) = *element(from, i, j);
}

PC_INLINE void fill_run(real *run, int64_t length, real value) {
  if (length < REAL_LANES)
    store_part(run, REAL(splat)(value), length);
  else
    for (int64_t j = 0; j < length; j += REAL_LANES)
      REAL(store)(run + inside(j, length), REAL(splat)(value));
}

void fill_matrix(matrix m, real value) {
  if (runs_down(m))
    m = transposed(m);
  for (int64_t i = 0; i < m.rows; i++)
    fill_run(element(m, i, 0), m.columns, value);
}

void zero_above_diagonal(matrix m) {
  for (int64_t i = 1; i < m.rows; i++)
    if (runs_down(m))
      fill_run(element(m, 0, i), i, 0);
    else
      fill_run(element(m, i - 1, i), m.columns - i, 0);
}

void scale_matrix(matrix m, real factor) {
  if (runs_down(m))
    m = transposed(m);
  for (int64_t i = 0; i < m.rows; i++) {
    real *row = element(m, i, 0);
    int64_t j = 0;
    for (; j + REAL_LANES <= m.columns; j += REAL_LANES)
      REAL(store)(row + j, REAL(mul)(REAL(load)(row + j), REAL(splat)(factor)));
    for (; j < m.columns; j++)
      row[j] *= factor;
  }
}

PC_INLINE void exchange_runs(real *a, real *b, int64_t length) {
  const int64_t last = length - REAL_LANES;
  const vreal last_a = REAL(load)(a + last), last_b = REAL(load)(b + last);
  for (int64_t j = 0; j < last; j += REAL_LANES) {
    const vreal kept = REAL(load)(a + j);
    REAL(store)(a + j, REAL(load)(b + j));
    REAL(store)(b + j, kept);
  }
  REAL(store)(a + last, last_b);
  REAL(store)(b + last, last_a);
}

void exchange_rows(matrix m, pivot_list pivots, int64_t start, int64_t stop, bool undo) {
  enum { TOGETHER = 4 }; // columns that share the reading of a pivot
  const int64_t first = undo ? stop - 1 : start, end = undo ? start - 1 : stop, by = undo ? -1 : 1;
  if (m.column_step == 1 && m.columns >= REAL_LANES) {
    for (int64_t i = first; i != end; i += by)
      if (pivot_at(pivots, i) != i)
        exchange_runs(element(m, i, 0), element(m, pivot_at(pivots, i), 0), m.columns);
    return;
  }
  for (int64_t j = 0; j < m.columns; j += TOGETHER)
    for (int64_t i = first; i != end; i += by) {
      real *a = element(m, i, j), *b = element(m, pivot_at(pivots, i), j);
      for (int64_t c = 0; c < pc_min(m.columns - j, TOGETHER); c++) {
        const real kept = a[c * m.column_step];
        a[c * m.column_step] = b[c * m.column_step], b[c * m.column_step] = kept;
      }
    }
}
