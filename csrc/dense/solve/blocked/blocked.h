// What the files of the blocked factorisations and solvers share. They work on one matrix at a
// time, which has a step of 1 along one of its axes.
#pragma once

#include "dense/gemm/gemm.h"

// The threads that may work on a matrix: all of a job's, or inside a task only its own.
typedef struct {
  const pc_job *job; // NULL inside a task
  void *scratch;     // the task's
} team;

PC_INLINE int threads_of(team crew) { return crew.job ? crew.job->threads : 1; }

PC_INLINE void run_tasks(team crew, int64_t count, pc_task *task, void *context) {
  if (crew.job)
    pc_fork(crew.job, count, task, context);
  else
    for (int64_t index = 0; index < count; index++)
      task(context, index, crew.scratch);
}

// Row i was exchanged with row `pivot_at(i)`.
typedef struct {
  char *data; // NULL for none
  int64_t stride;
  bool wide; // int64, which is only ever read
} pivot_list;

PC_INLINE int64_t pivot_at(pivot_list pivots, int64_t i) {
  const void *p = pivots.data + i * pivots.stride;
  return pivots.wide ? *(const int64_t *)p : *(const int32_t *)p;
}

PC_INLINE void set_pivot(pivot_list pivots, int64_t i, int64_t row) {
  *(int32_t *)(pivots.data + i * pivots.stride) = row;
}

PC_INLINE matrix columns_of(matrix m, int64_t start, int64_t stop) {
  return block_of(m, 0, start, m.rows, stop - start);
}

PC_INLINE void subtract_product(matrix out, matrix a, matrix b, void *scratch) {
  gemm_serial(&(product){a, b, out, out, .alpha = -1, .beta = 1}, scratch);
}

// At least `length`, and an odd number of cache lines, so that rows do not compete for a set.
PC_INLINE int64_t spread_step(int64_t length) {
  const int64_t line = PC_ALIGNMENT / sizeof(real);
  return pc_round_up(length, line) | line;
}

// blocked_moves.c

// The two are the same view, or do not overlap.
void copy_matrix(matrix to, matrix from) PC_SYMBOL(copy_matrix);
void fill_matrix(matrix m, real value) PC_SYMBOL(fill_matrix);
void scale_matrix(matrix m, real factor) PC_SYMBOL(scale_matrix);
void zero_above_diagonal(matrix m) PC_SYMBOL(zero_above_diagonal);
// Applies the pivots from `start` to `stop`, or with `undo` their inverse.
void exchange_rows(matrix m, pivot_list pivots, int64_t start, int64_t stop, bool undo)
    PC_SYMBOL(exchange_rows);

// blocked_triangle.c and blocked_vector.c: x becomes the solution of t @ solution = x.

typedef struct {
  matrix m;
  bool upper, unit;
} triangle;

// An upper triangle is a lower one with the rows and the columns in reverse.
PC_INLINE matrix as_lower(matrix m, bool upper) {
  if (!upper)
    return m;
  return (matrix){element(m, m.rows - 1, m.columns - 1), m.rows, m.columns, -m.row_step,
                  -m.column_step};
}

PC_INLINE triangle diagonal_block(triangle t, int64_t start, int64_t order) {
  return (triangle){block_of(t.m, start, start, order, order), t.upper, t.unit};
}

// A column's bytes do not depend on the other columns.
void solve_columns(triangle t, matrix x, void *scratch) PC_SYMBOL(solve_columns);
// Faster for one column. It needs scratch for a copy of it.
void solve_vector(triangle t, matrix x, void *scratch) PC_SYMBOL(solve_vector);

// blocked_panel.c and blocked_factor.c. Without pivots the factorisation is Cholesky's, of the
// lower triangle. Both return the status.

enum { NARROW_PANEL = 32, CACHED_PANEL = (36 << 10) / sizeof(real) };

// Whether `factor_narrow` takes a panel of this size.
PC_INLINE bool is_narrow(int64_t rows, int64_t columns) {
  return columns <= NARROW_PANEL || rows * columns <= CACHED_PANEL;
}

// Factors the columns from `start` to `stop`, from the diagonal down, and touches no others.
int64_t factor_narrow(matrix factors, matrix a, pivot_list pivots, int64_t start, int64_t stop,
                      void *scratch) PC_SYMBOL(factor_narrow);

// blocked_pivots.c

real largest_on_diagonal(matrix a) PC_SYMBOL(largest_on_diagonal);
// The position from 1 of the first lost pivot of finished factors, or 0. Cholesky's needs the
// largest entry that the matrix had on its `diagonal`.
int64_t find_lost_pivot(matrix factors, bool symmetric, real diagonal, void *scratch)
    PC_SYMBOL(find_lost_pivot);

// Leaves `factors` unfinished if it fails.
int64_t factor_matrix(team crew, matrix factors, matrix a, pivot_list pivots)
    PC_SYMBOL(factor_matrix);

// The bytes that any of these needs in a task, for a matrix of this order.
PC_INLINE int64_t blocked_scratch(int64_t order) {
  return pc_max(GEMM_SCRATCH, NARROW_PANEL * spread_step(order + REAL_LANES) * sizeof(real));
}
