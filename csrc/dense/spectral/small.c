// `eigh` and `svd` across the batch: scaling the matrices, and sorting the results. The vectors are
// products of rotations and reflections, so they are orthonormal whatever the rank.
//
// Build: 32-byte vectors, no scheduling
#include "dense/spectral/small_chasing.h"
#include "dense/spectral/small_jacobi.h"
#include "simd/real.h"

enum { MATRIX, VALUES, SIDE, RIGHT, LEFT }; // the stacks

PC_INLINE problem problem_of(const tile *t, int order, bool symmetric) {
  const stack right = dense_stack(t->stacks[RIGHT].data, order, order);
  return (problem){symmetric,
                   order,
                   dense_stack(t->stacks[MATRIX].data, order, order),
                   dense_stack(t->stacks[VALUES].data, order, 1),
                   dense_stack(t->stacks[SIDE].data, order, 1),
                   dense_stack(t->stacks[LEFT].data, order, order),
                   symmetric ? right : turned(right),
                   NULL};
}

// Scales the matrices, and clears those that are not finite. Returns their largest magnitudes.
PC_INLINE vreal start(problem w, int64_t g, vreal *unit, vreal *status) {
  vreal largest = VZERO;
  vint finite = i32_splat(-1);
  for (int i = 0; i < w.order; i++)
    for (int j = 0; j < row_length(w, i); j++) {
      const vreal size = REAL(abs)(*entry(w.a, g, i, j));
      finite = v_and(finite, REAL(ge)(REAL(splat)(LARGEST_REAL), size));
      largest = greater_of(size, largest);
    }
  *unit = unit_of(largest);
  *status = REAL(select)(finite, VZERO, REAL(splat)(NOT_FINITE));
  const vreal factor = REAL(div)(REAL(splat)(1), *unit);
  for (int i = 0; i < w.order; i++) {
    for (int j = 0; j < row_length(w, i); j++)
      *entry(w.a, g, i, j) = REAL(select)(finite, REAL(mul)(*entry(w.a, g, i, j), factor), VZERO);
    for (int j = 0; j < w.order; j++) {
      *entry(w.right, g, i, j) = REAL(splat)(i == j);
      if (!w.symmetric)
        *entry(w.left, g, i, j) = REAL(splat)(i == j);
    }
  }
  return REAL(mul)(largest, factor);
}

PC_INLINE void exchange_columns(stack s, int64_t g, int j, vint lanes) {
  for (int i = 0; i < s.rows; i++) {
    const vreal first = *entry(s, g, i, j), second = *entry(s, g, i, j + 1);
    *entry(s, g, i, j) = REAL(select)(lanes, second, first);
    *entry(s, g, i, j + 1) = REAL(select)(lanes, first, second);
  }
}

// Flips the signs of a column in the lanes where `x` is negative, and leaves no negative zero.
PC_INLINE void take_sign(stack s, int64_t g, int j, vreal x) {
  const vreal sign = REAL(select)(REAL(gt)(VZERO, x), REAL(splat)(-1), REAL(splat)(1));
  for (int i = 0; i < s.rows; i++)
    *entry(s, g, i, j) = REAL(fma)(*entry(s, g, i, j), sign, VZERO);
}

// The first entry of the largest magnitude.
PC_INLINE vreal leading_entry(stack s, int64_t g, int j) {
  vreal leading = *entry(s, g, 0, j);
  for (int i = 1; i < s.rows; i++) {
    const vreal next = *entry(s, g, i, j);
    leading = REAL(select)(REAL(gt)(REAL(abs)(next), REAL(abs)(leading)), next, leading);
  }
  return leading;
}

PC_INLINE void sort(problem w, int64_t g) {
  const vreal *values = entry(w.values, g, 0, 0);
  for (int pass = 0; pass < w.order; pass++)
    for (int j = pass % 2; j + 1 < w.order; j += 2) {
      const vint lanes = w.symmetric ? REAL(gt)(values[j], values[j + 1])
                                     : REAL(gt)(REAL(abs)(values[j + 1]), REAL(abs)(values[j]));
      exchange_columns(turned(w.values), g, j, lanes);
      exchange_columns(w.right, g, j, lanes);
      if (!w.symmetric)
        exchange_columns(w.left, g, j, lanes);
    }
}

PC_INLINE void finish(problem w, int64_t g, vreal unit, vreal *status) {
  vreal *values = entry(w.values, g, 0, 0);
  sort(w, g);
  vint overflows = v_zero();
  for (int j = 0; j < w.order; j++) {
    const vreal leading = leading_entry(w.right, g, j);
    take_sign(w.right, g, j, leading);
    if (!w.symmetric) {
      take_sign(w.left, g, j,
                REAL(select)(REAL(gt)(VZERO, values[j]), REAL(sub)(VZERO, leading), leading));
      values[j] = REAL(abs)(values[j]);
    }
    values[j] = REAL(add)(REAL(mul)(values[j], unit), VZERO);
    overflows = v_or(overflows, REAL(gt)(REAL(abs)(values[j]), REAL(splat)(LARGEST_REAL)));
  }
  *status = REAL(select)(overflows, REAL(splat)(NOT_FINITE), *status);
}

PC_INLINE void decompose(const tile *t, int order, bool symmetric) {
  triangle_places places;
  for (int i = 0; i < order && symmetric; i++)
    for (int j = 0; j <= i; j++)
      places[i][j] = places[j][i] = i * order + j;
  problem w = problem_of(t, order, symmetric);
  w.places = &places;
  vreal units[MOST_GROUPS], largest[MOST_GROUPS], *status = t->status.data;
  for (int g = 0; g < t->groups; g++)
    largest[g] = start(w, g, &units[g], &status[g]);
  if (order <= MOST_JACOBI_ORDER)
    sweep_until_diagonal(t, w, largest);
  else
    condense_and_chase(t, w);
  for (int g = 0; g < t->groups; g++)
    finish(w, g, units[g], &status[g]);
}

// Three dimensions are the usual ones, and their loops are too short to leave rolled.
PC_INLINE void decompose_any(const tile *t, bool symmetric) {
  load_stack(t, t->stacks[MATRIX], 0, part_of(t, 0));
  if (t->stacks[MATRIX].rows == 3)
    decompose(t, 3, symmetric);
  else
    decompose(t, t->stacks[MATRIX].rows, symmetric);
}

static void store_result(const tile *t, int from, int operand) {
  spoil_failures(t, t->stacks[from]);
  store_stack(t, t->stacks[from], operand, part_of(t, operand));
}

PC_FUNCTION(eigh_tile, const tile *t) {
  decompose_any(t, true);
  store_result(t, VALUES, EIGH_VALUES);
  store_result(t, RIGHT, EIGH_VECTORS);
  store_positions(t, t->status, EIGH_STATUS);
}

PC_FUNCTION(svd_tile, const tile *t) {
  decompose_any(t, false);
  store_result(t, LEFT, SVD_U);
  store_result(t, VALUES, SVD_VALUES);
  store_result(t, RIGHT, SVD_VH);
  store_positions(t, t->status, SVD_STATUS);
}

static tile_plan plan_of(const pc_job *job) {
  const int64_t n = matrix_of(job, 0, NULL).rows, left = job->outputs == SVD_STATUS ? n : 0;
  return (tile_plan){
      {[MATRIX] = {n, n}, [VALUES] = {n, 1}, [SIDE] = {n, 1}, [RIGHT] = {n, n}, [LEFT] = {left, n}},
      .fewest_groups = 3};
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = tile_scratch(plan_of(job));
}

PC_FUNCTION(eigh_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, plan_of(job), NULL, eigh_tile);
}

PC_FUNCTION(svd_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, plan_of(job), NULL, svd_tile);
}

PC_KERNELS(DENSE_KERNEL(eigh_small, prepare), DENSE_KERNEL(svd_small, prepare));
