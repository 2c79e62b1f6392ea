// QR and least squares across the batch.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/qr/reflectors.h"
#include "dense/solve/small/small_steps.h"
#include "simd/real.h"

enum { A, Q, R };                                                   // the operands of `qr`
enum { B = 1, X, STATUS };                                          // and the others of `lstsq`
enum { MATRIX, SCALES, TAUS, RESULT, SIDE_SCALES, NORMS, WEIGHTS }; // stacks

enum {
  TOGETHER = 4, // columns that are reflected in one sweep
  RUN = 16,     // terms that are summed before they join the total, which keeps long sums accurate
};

PC_INLINE void scale_columns(const tile *t, stack a, stack scales) {
  for (int64_t g = 0; g < t->groups; g++)
    for (int64_t j = 0; j < a.columns; j++) {
      vreal *column = entry(a, g, 0, j), largest = VZERO;
      for (int64_t i = 0; i < a.rows; i++)
        largest = about_greater(largest, REAL(abs)(column[i * a.row_step]));
      const vreal scale = *entry(scales, g, j, 0) = scale_for(largest);
      for (int64_t i = 0; i < a.rows; i++)
        column[i * a.row_step] = REAL(mul)(column[i * a.row_step], scale);
    }
}

PC_INLINE vreal sum_of_squares(line x, int64_t start, int64_t stop, real lift) {
  vreal total = VZERO;
  for (; start < stop; start += RUN) {
    vreal sum = VZERO;
    for (int64_t i = start; i < pc_min(start + RUN, stop); i++) {
      const vreal value = REAL(mul)(x.data[i * x.step], REAL(splat)(lift));
      sum = REAL(fma)(value, value, sum);
    }
    total = REAL(add)(total, sum);
  }
  return total;
}

// Leaves beta in the column's first entry and v in the rest. Returns tau.
PC_INLINE vreal make_reflector(line column, int64_t length) {
  const vreal squares = sum_of_squares(column, 1, length, 1);
  const vreal lifted = v_any(are_tiny(squares)) ? sum_of_squares(column, 1, length, LIFT) : squares;
  const reflector h = reflector_of(column.data[0], squares, lifted);
  column.data[0] = h.beta;
  for (int64_t i = 1; i < length; i++)
    column.data[i * column.step] =
        REAL(mul)(REAL(mul)(column.data[i * column.step], h.lift), h.factor);
  return h.tau;
}

// `count` neighbouring columns, of which `first` is the first.
PC_INLINE void reflect_few(line v, vreal tau, int64_t length, line first, int count) {
  vreal dots[TOGETHER], sums[TOGETHER];
  for (int c = 0; c < count; c++)
    dots[c] = first.data[c];
  for (int64_t start = 1; start < length; start += RUN) {
    for (int c = 0; c < count; c++)
      sums[c] = VZERO;
    for (int64_t i = start; i < pc_min(start + RUN, length); i++)
      for (int c = 0; c < count; c++)
        sums[c] = REAL(fma)(v.data[i * v.step], first.data[i * first.step + c], sums[c]);
    for (int c = 0; c < count; c++)
      dots[c] = REAL(add)(dots[c], sums[c]);
  }
  for (int c = 0; c < count; c++) {
    dots[c] = REAL(mul)(dots[c], tau);
    first.data[c] = REAL(sub)(first.data[c], dots[c]);
  }
  for (int64_t i = 1; i < length; i++) {
    const vreal weight = v.data[i * v.step];
    vreal *row = first.data + i * first.step;
    for (int c = 0; c < count; c++)
      row[c] = less_product(row[c], weight, dots[c]);
  }
}

// Applies reflector k of `a` to the columns of `target` from `start` on.
PC_INLINE void reflect_tile(const tile *t, stack a, int64_t k, stack target, int64_t start) {
  const int64_t length = target.rows - k;
  for (int64_t g = 0; g < t->groups; g++) {
    const line v = column_from(a, g, k, k);
    const vreal tau = *entry(t->stacks[TAUS], g, k, 0);
    int64_t j = start;
    for (; j + TOGETHER <= target.columns; j += TOGETHER)
      reflect_few(v, tau, length, column_from(target, g, k, j), TOGETHER);
    if (target.columns - j == 3)
      reflect_few(v, tau, length, column_from(target, g, k, j), 3);
    else if (target.columns - j == 2)
      reflect_few(v, tau, length, column_from(target, g, k, j), 2);
    else if (target.columns - j == 1)
      reflect_few(v, tau, length, column_from(target, g, k, j), 1);
  }
}

PC_FUNCTION(reflect, const tile *t, int64_t k, stack target, int64_t start) {
  reflect_tile(t, t->stacks[MATRIX], k, target, start);
}

// These steps have a copy for each tiny size, in which `is_tiny` is true and no loop is left.

// Leaves row k of the scaled R, and reflector k below it.
PC_INLINE void take_step(const tile *t, stack a, int64_t k, bool is_tiny) {
  for (int64_t g = 0; g < t->groups; g++)
    *entry(t->stacks[TAUS], g, k, 0) =
        k + 1 < a.rows ? make_reflector(column_from(a, g, k, k), a.rows - k) : VZERO;
  if (is_tiny)
    reflect_tile(t, a, k, a, k + 1);
  else
    reflect(t, k, a, k + 1);
}

// Clang forgets the sizes of a stack that is handed to another file, so these hand on an equal one.

PC_INLINE void store_r(const tile *t, stack a) {
  const stack r = dense_stack(t->stacks[RESULT].data, pc_min(a.rows, a.columns), a.columns);
  for (int64_t g = 0; g < t->groups; g++)
    for (int64_t j = 0; j < r.columns; j++) {
      const vreal back = REAL(div)(REAL(splat)(1), *entry(t->stacks[SCALES], g, j, 0));
      for (int64_t i = 0; i < r.rows; i++)
        *entry(r, g, i, j) = i > j ? VZERO : REAL(mul)(*entry(a, g, i, j), back);
    }
  store_stack(t, dense_stack(r.data, r.rows, r.columns), R, part_of(t, R));
}

// Column k of Q takes the place of its reflector, once the later ones have.
PC_INLINE void make_column(const tile *t, stack q, int64_t k, bool is_tiny) {
  if (is_tiny)
    reflect_tile(t, q, k, q, k + 1);
  else
    reflect(t, k, q, k + 1);
  for (int64_t g = 0; g < t->groups; g++) {
    const vreal tau = *entry(t->stacks[TAUS], g, k, 0);
    for (int64_t i = 0; i < k; i++)
      *entry(q, g, i, k) = VZERO;
    *entry(q, g, k, k) = REAL(sub)(REAL(splat)(1), tau);
    for (int64_t i = k + 1; i < q.rows; i++)
      *entry(q, g, i, k) = less_product(VZERO, tau, *entry(q, g, i, k));
  }
}

PC_FUNCTION(factor_tile, const tile *t) {
  const stack a = t->stacks[MATRIX];
  load_stack(t, a, A, part_of(t, A));
  scale_columns(t, a, t->stacks[SCALES]);
  for (int64_t k = 0; k < t->stacks[TAUS].rows; k++)
    take_step(t, a, k, false);
}

PC_INLINE void qr_of_tiny_squares(const tile *t, int order) {
  const stack a = dense_stack(t->stacks[MATRIX].data, order, order);
  load_stack(t, t->stacks[MATRIX], A, part_of(t, A));
  scale_columns(t, a, t->stacks[SCALES]);
#pragma GCC unroll 4
  for (int k = 0; k < order; k++)
    take_step(t, a, k, true);
  store_r(t, a);
#pragma GCC unroll 4
  for (int k = order - 1; k >= 0; k--)
    make_column(t, a, k, true);
  store_stack(t, t->stacks[MATRIX], Q, part_of(t, Q));
}

static void qr_tile(const tile *t) {
  stack a = t->stacks[MATRIX];
  if (a.rows == 3 && a.columns == 3)
    return qr_of_tiny_squares(t, 3);
  if (a.rows == 4 && a.columns == 4)
    return qr_of_tiny_squares(t, 4);
  factor_tile(t);
  store_r(t, a);
  a.columns = t->stacks[TAUS].rows;
  for (int64_t k = a.columns - 1; k >= 0; k--)
    make_column(t, a, k, false);
  store_stack(t, a, Q, part_of(t, Q));
}

// Solves in place with the first `order` rows and columns of R.
PC_INLINE void substitute_back(stack r, int64_t group, line x, int64_t order) {
  for (int64_t k = order - 1; k >= 0; k--) {
    const vreal found = x.data[k * x.step] = REAL(div)(x.data[k * x.step], *entry(r, group, k, k));
    for (int64_t i = 0; i < k; i++)
      x.data[i * x.step] = less_product(x.data[i * x.step], *entry(r, group, i, k), found);
  }
}

static void check_rank(const tile *t) {
  const stack r = t->stacks[MATRIX];
  for (int64_t g = 0; g < t->groups; g++) {
    vreal *norms = entry(t->stacks[NORMS], g, 0, 0), *weights = entry(t->stacks[WEIGHTS], g, 0, 0);
    vreal status = VZERO;
    for (int64_t k = 0; k < r.columns; k++)
      norms[k] = REAL(sqrt)(sum_of_squares(column_from(r, g, 0, k), 0, k + 1, 1));
    for (int64_t k = r.columns - 1; k >= 0; k--) {
      for (int64_t i = 0; i <= k; i++)
        weights[i] = REAL(splat)(i == k);
      substitute_back(r, g, (line){weights, 1}, k + 1);
      for (int64_t i = 0; i <= k; i++)
        weights[i] = REAL(mul)(weights[i], norms[i]);
      const vint is_sound = REAL(gt)(REAL(splat)(most_squared_weights(r.rows - k)),
                                     sum_of_squares((line){weights, 1}, 0, k + 1, 1));
      status = REAL(select)(is_sound, status, REAL(splat)(k + 1));
    }
    t->status.data[g] = status;
  }
}

static void fit_sides(const tile *t, matrix b, matrix out) {
  const stack r = t->stacks[MATRIX], scales = t->stacks[SIDE_SCALES];
  stack x = dense_stack(t->stacks[RESULT].data, b.rows, b.columns);
  load_stack(t, x, B, b);
  scale_columns(t, x, scales);
  for (int64_t k = 0; k < r.columns; k++)
    reflect(t, k, x, 0);
  x.rows = r.columns;
  for (int64_t g = 0; g < t->groups; g++)
    for (int64_t j = 0; j < x.columns; j++) {
      substitute_back(r, g, column_from(x, g, 0, j), x.rows);
      for (int64_t i = 0; i < x.rows; i++)
        *entry(x, g, i, j) = rescaled(*entry(x, g, i, j), *entry(t->stacks[SCALES], g, i, 0),
                                      *entry(scales, g, j, 0));
    }
  spoil_failures(t, x);
  store_stack(t, x, X, out);
}

static void lstsq_tile(const tile *t) {
  if (!t->repeats[A]) {
    factor_tile(t);
    check_rank(t);
  }
  const matrix b = part_of(t, B), x = part_of(t, X);
  for (int64_t j = 0; j < b.columns; j += MOST_SIDES) {
    const int64_t count = pc_min(b.columns - j, MOST_SIDES);
    fit_sides(t, block_of(b, 0, j, b.rows, count), block_of(x, 0, j, x.rows, count));
  }
  store_positions(t, t->status, STATUS);
}

static tile_plan plan_of(const pc_job *job) {
  const matrix a = matrix_of(job, A, NULL);
  const int64_t m = a.rows, n = a.columns, k = pc_min(m, n);
  if (job->inputs == 1)
    return (tile_plan){{{m, n}, {n, 1}, {k, 1}, {k, n}}};
  const int64_t sides = pc_min(matrix_of(job, B, NULL).columns, MOST_SIDES);
  return (tile_plan){{{m, n}, {n, 1}, {n, 1}, {m, sides}, {sides, 1}, {n, 1}, {n, 1}}};
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = tile_scratch(plan_of(job));
}

PC_FUNCTION(qr_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, plan_of(job), NULL, qr_tile);
}

PC_FUNCTION(lstsq_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, plan_of(job), NULL, lstsq_tile);
}

PC_KERNELS(DENSE_KERNEL(qr_small, prepare), DENSE_KERNEL(lstsq_small, prepare));
