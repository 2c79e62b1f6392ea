// Cholesky across the batch, a column of the lower factor at a time.
#include "dense/lanes_blocks.h"
#include "dense/small_steps.h"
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
PC_INLINE void take_short_step(const tile *t, stack a, int64_t first, int64_t stop, int rows) {
  const int64_t k = a.rows - rows;
  for (int64_t g = first; g < stop && k >= 0; g++) {
    fetch_ahead(t, a.rows, g, k);
    vreal sums[MOST_SUMS];
    take_products(sums, rows, column_from(a, g, k, k), a, g, k, row_from(a, g, k, 0), k);
    finish_column(a, g, k, (line){sums, 1}, rows);
  }
}

PC_INLINE void take_last_steps(const tile *t, stack a, int64_t first, int64_t stop) {
  take_short_step(t, a, first, stop, 8);
  take_short_step(t, a, first, stop, 7);
  take_short_step(t, a, first, stop, 6);
  take_short_step(t, a, first, stop, 5);
  take_short_step(t, a, first, stop, 4);
  take_short_step(t, a, first, stop, 3);
  take_short_step(t, a, first, stop, 2);
  take_short_step(t, a, first, stop, 1);
}

PC_FUNCTION(factor_cholesky, const tile *t, bool upper) {
  const stack a = upper ? turned(t->square) : t->square;
  for (int64_t k = 0; k < a.rows - MOST_SUMS; k++)
    take_tall_step(t, a, k);
  take_last_steps(t, a, 0, t->groups);
  check_diagonal(t, a.rows);
}

// The same arithmetic from array to array, without the tile's square in between. The matrices
// follow each other, so that each lane's address is a constant away.
PC_INLINE void factor_directly(const tile *shared, int order) {
  const tile t = {.status = shared->status, .next_squares = shared->next_squares};
  const int64_t size = order * order, groups = shared->groups;
  real *from = (real *)shared->data[A], *to = (real *)shared->data[FACTOR];
  int64_t offsets[REAL_LANES];
  for (int lane = 0; lane < REAL_LANES; lane++)
    offsets[lane] = lane * size * sizeof(real);
  for (int64_t g = 0; g < groups; g++, from += size * REAL_LANES, to += size * REAL_LANES) {
    vreal entries[MOST_SUMS * MOST_SUMS];
    const stack a = {entries, order, order, order, 1, 0};
    copy_row(entries, 1, from, size, offsets, false);
    take_last_steps(&t, a, g, g + 1);
    t.status.data[g] = first_failure(a, g, order);
    spoil_lanes(a, g, failed_lanes(&t, g));
    copy_row(entries, 1, to, size, offsets, true);
  }
}

// Returns whether there is a direct path for the tile's order.
static bool factor_dense_lower(const tile *t) {
  switch (t->square.rows) {
  case 2:
    return factor_directly(t, 2), true;
  case 3:
    return factor_directly(t, 3), true;
  case 4:
    return factor_directly(t, 4), true;
  case 5:
    return factor_directly(t, 5), true;
  case 6:
    return factor_directly(t, 6), true;
  case 7:
    return factor_directly(t, 7), true;
  case 8:
    return factor_directly(t, 8), true;
  default:
    return false;
  }
}

static void cholesky_tile(const tile *t) {
  const bool upper = ((const dense_params *)t->job->params)->upper;
  const matrix a = part_of(t, A), factor = part_of(t, FACTOR);
  const int64_t bytes = a.rows * a.rows * sizeof(real);
  const bool packed = t->spacing[A] == bytes && t->spacing[FACTOR] == bytes;
  if (upper || !packed || !is_dense(a) || !is_dense(factor) || !factor_dense_lower(t)) {
    load_stack(t, t->square, A, a);
    factor_cholesky(t, upper);
    spoil_failures(t, t->square);
    store_stack(t, t->square, FACTOR, factor);
  }
  store_positions(t, t->status, STATUS);
}

PC_FUNCTION(cholesky_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, cholesky_tile);
}

PC_KERNELS(DENSE_KERNEL(cholesky_small, prepare_tiles));
