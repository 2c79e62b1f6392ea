// The steps of small factorisations that work on any number of rows.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/small_steps.h"
#include "dense/solve/small/small_pivots.h"
#include "simd/real.h"

PC_INLINE void reduce_rows(stack a, int64_t group, int64_t row, int64_t k, line x, int count) {
  vreal sums[MOST_SUMS];
  const line column = column_from(a, group, row, k);
  take_products(sums, count, column, a, group, row, x, k);
  store_line(column, sums, count);
}

void reduce_column(const stack *whole, int64_t group, int64_t first, int64_t k, line x) {
  const stack a = *whole;
  int64_t row = first;
  for (; a.rows - row >= MOST_SUMS; row += MOST_SUMS)
    reduce_rows(a, group, row, k, x, MOST_SUMS);
  switch (a.rows - row) {
  case 1:
    return reduce_rows(a, group, row, k, x, 1);
  case 2:
    return reduce_rows(a, group, row, k, x, 2);
  case 3:
    return reduce_rows(a, group, row, k, x, 3);
  case 4:
    return reduce_rows(a, group, row, k, x, 4);
  case 5:
    return reduce_rows(a, group, row, k, x, 5);
  case 6:
    return reduce_rows(a, group, row, k, x, 6);
  case 7:
    return reduce_rows(a, group, row, k, x, 7);
  }
}

// Goes straight to the row that each lane names, so the cost does not grow with the matrix's
// height.
void exchange_lanes(const stack *whole, int64_t group, int64_t k, vreal pivots) {
  static const real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  if (!v_any(v_not(REAL(eq)(pivots, REAL(splat)(k)))))
    return;
  const stack a = *whole;
  int32_t named[I32_LANES];
  store_integers(named, pivots);
  vreal *top = entry(a, group, k, 0), *rows[REAL_LANES];
  vint lanes[REAL_LANES];
  for (int lane = 0; lane < REAL_LANES; lane++) {
    rows[lane] = entry(a, group, named[lane], 0);
    lanes[lane] = REAL(eq)(REAL(load)(numbers), REAL(splat)(lane));
  }
  for (int64_t j = 0; j < a.columns; j++) {
    vreal value = top[j];
    for (int lane = 0; lane < REAL_LANES; lane++)
      exchange(lanes[lane], &value, &rows[lane][j]);
    top[j] = value;
  }
}

// Whether none of Cholesky's pivots is small beside the original diagonal entry, which `t->pivots`
// has kept.
PC_INLINE bool are_roots_clear(const tile *t, stack a, int64_t group) {
  vint clear = i32_splat(-1);
  for (int64_t k = 0; k < a.rows; k++) {
    const vreal root = *entry(a, 0, k, k), before = *entry(t->pivots, group, k, 0);
    clear = v_and(clear, is_clear_of(REAL(mul)(root, root), REAL(abs)(before), a.rows));
  }
  return !v_any(v_not(clear));
}

PC_INLINE void check_groups(const tile *t, stack a, bool symmetric) {
  for (int64_t g = 0; g < t->groups; g++, a.data += a.group_step) {
    t->status.data[g] = VZERO;
    if (!(symmetric ? are_roots_clear(t, a, g) : are_all_clear(a))) {
      zero_lost_pivots(a, symmetric);
      t->status.data[g] = first_failure(a, 0, a.rows);
    }
  }
}

void check_pivots(const tile *t, const stack *a, bool symmetric) {
  if (symmetric)
    check_groups(t, *a, true);
  else if (a->rows == 8)
    check_groups(t, dense_stack(a->data, 8, 8), false);
  else
    check_groups(t, dense_stack(a->data, a->rows, a->rows), false);
}
