// Cholesky across the batch, a column of the lower factor at a time.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/small_steps.h"
#include "simd/real.h"

enum { A, FACTOR, STATUS };

// Turns the sums of column k into the factor's, and clears the row right of the diagonal.
// The reciprocal of a root cannot overflow. A bad pivot leaves 0 or NaN on the diagonal.
PC_INLINE void finish_column(stack a, int64_t group, int64_t k, line sums, int64_t rows) {
  const vreal root = REAL(sqrt)(sums.data[0]), scale = REAL(div)(REAL(splat)(1), root);
  vreal *corner = entry(a, group, k, k);
  *corner = root;
  for (int64_t i = 1; i < rows; i++) {
    corner[i * a.row_step] = REAL(mul)(sums.data[i * sums.step], scale);
    corner[i * a.column_step] = VZERO;
  }
}

static void take_tall_step(const tile *t, stack a, int64_t k) {
  for (int64_t g = 0; g < t->groups; g++) {
    fetch_ahead(t, a.rows, g, k);
    reduce_column(&a, g, k, k, row_from(a, g, k, 0));
    finish_column(a, g, k, column_from(a, g, k, k), a.rows - k);
  }
}

// The same arithmetic for the last `rows` rows, whose column fits the registers.
PC_INLINE void take_short_step(const tile *t, stack a, int rows) {
  const int64_t k = a.rows - rows;
  for (int64_t g = 0; g < t->groups && k >= 0; g++) {
    fetch_ahead(t, a.rows, g, k);
    vreal sums[MOST_SUMS];
    take_products(sums, rows, column_from(a, g, k, k), a, g, k, row_from(a, g, k, 0), k);
    finish_column(a, g, k, (line){sums, 1}, rows);
  }
}

PC_FUNCTION(factor_cholesky, const tile *t, bool upper) {
  const stack a = upper ? turned(t->square) : t->square;
  for (int64_t g = 0; g < t->groups; g++)
    for (int64_t k = 0; k < a.rows; k++)
      *entry(t->pivots, g, k, 0) = *entry(a, g, k, k);
  for (int64_t k = 0; k < a.rows - MOST_SUMS; k++)
    take_tall_step(t, a, k);
  take_short_step(t, a, 8);
  take_short_step(t, a, 7);
  take_short_step(t, a, 6);
  take_short_step(t, a, 5);
  take_short_step(t, a, 4);
  take_short_step(t, a, 3);
  take_short_step(t, a, 2);
  take_short_step(t, a, 1);
  check_pivots(t, &a, true);
}

static void cholesky_tile(const tile *t) {
  load_stack(t, t->square, A, part_of(t, A));
  factor_cholesky(t, ((const dense_params *)t->job->params)->upper);
  spoil_failures(t, t->square);
  store_stack(t, t->square, FACTOR, part_of(t, FACTOR));
  store_positions(t, t->status, STATUS);
}

PC_FUNCTION(cholesky_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), cholesky_tiny, cholesky_tile);
}

PC_KERNELS(DENSE_KERNEL(cholesky_small, prepare_solver));
