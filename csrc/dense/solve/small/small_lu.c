// LU with partial pivoting across the batch, in Crout's order: step k finishes column k and row k,
// so each sum stays in a register until it is complete.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/small_steps.h"
#include "simd/real.h"

enum { A, FACTORS, PIVOTS, STATUS };

static void take_tall_step(const tile *t, int64_t k) {
  const stack a = t->square, across = turned(a);
  for (int64_t g = 0; g < t->groups; g++) {
    fetch_ahead(t, a.rows, g, k);
    const line column = column_from(a, g, k, k);
    reduce_column(&a, g, k, k, column_from(a, g, 0, k));
    const vreal pivots = *entry(t->pivots, g, k, 0) =
        find_pivots(column, a.rows - k, REAL(splat)(k));
    exchange_lanes(&a, g, k, pivots);
    divide_by_first(column, a.rows - k);
    reduce_column(&across, g, k + 1, k, row_from(a, g, k, 0));
  }
}

// The same arithmetic for the last `rows` rows, whose column fits the registers.
PC_INLINE void take_short_step(const tile *t, int64_t order, int rows) {
  if (rows > order)
    return;
  const stack a = dense_stack(t->square.data, order, order);
  const int64_t k = order - rows, groups = t->groups;
  vreal *chosen = t->pivots.data + k;
  const vreal top = REAL(splat)(k);
  for (int64_t g = 0; g < groups; g++) {
    fetch_ahead(t, order, g, k);
    vreal sums[MOST_SUMS];
    const line column = column_from(a, g, k, k);
    take_products(sums, rows, column, a, g, k, column_from(a, g, 0, k), k);
    store_line(column, sums, rows);
    chosen[g * order] = REAL(add)(find_pivots((line){sums, 1}, rows, VZERO), top);
  }
  for (int64_t g = 0; g < groups && rows > 1; g++) {
    const vreal below = REAL(sub)(chosen[g * order], top);
    vint lanes[MOST_SUMS];
    for (int i = 1; i < rows; i++)
      lanes[i] = REAL(eq)(below, REAL(splat)(i));
    for (int64_t j = 0; j < order; j++) {
      vreal *column = entry(a, g, k, j), value = *column;
      for (int i = 1; i < rows; i++)
        exchange(lanes[i], &value, column + i * order);
      *column = value;
    }
    divide_by_first(column_from(a, g, k, k), rows);
    vreal sums[MOST_SUMS];
    const line row = row_from(a, g, k, k + 1);
    take_products(sums, rows - 1, row, turned(a), g, k + 1, row_from(a, g, k, 0), k);
    store_line(row, sums, rows - 1);
  }
}

void factor_lu(const tile *t) {
  const int64_t order = t->square.rows;
  for (int64_t k = 0; k < order - MOST_SUMS; k++)
    take_tall_step(t, k);
  take_short_step(t, order, 8);
  take_short_step(t, order, 7);
  take_short_step(t, order, 6);
  take_short_step(t, order, 5);
  take_short_step(t, order, 4);
  take_short_step(t, order, 3);
  take_short_step(t, order, 2);
  take_short_step(t, order, 1);
  check_pivots(t, &t->square, false);
}

static void forget_failed_pivots(const tile *t) {
  for (int64_t g = 0; g < t->groups; g++) {
    const vint failed = failed_lanes(t, g);
    for (int64_t k = 0; v_any(failed) && k < t->pivots.rows; k++) {
      vreal *pivots = entry(t->pivots, g, k, 0);
      *pivots = REAL(select)(failed, REAL(splat)(k), *pivots);
    }
  }
}

static void lu_tile(const tile *t) {
  load_stack(t, t->square, A, part_of(t, A));
  factor_lu(t);
  spoil_failures(t, t->square);
  forget_failed_pivots(t);
  store_stack(t, t->square, FACTORS, part_of(t, FACTORS));
  store_positions(t, t->pivots, PIVOTS);
  store_positions(t, t->status, STATUS);
}

PC_FUNCTION(lu_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), lu_tiny, lu_tile);
}

PC_KERNELS(DENSE_KERNEL(lu_small, prepare_solver));
