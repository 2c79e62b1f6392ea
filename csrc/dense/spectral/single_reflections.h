// Reducing one matrix to two or three diagonals by Householder's reflections. The work goes from
// the last row up, so that what is left always starts at a whole vector.
#pragma once

#include "dense/spectral/spectral.h"

enum { MOST_ORDER = 64, PITCH = MOST_ORDER + PC_ALIGNMENT / sizeof(real) };

// Rows are padded with zeros to whole vectors, and do not compete for a set of the cache.
typedef real square[MOST_ORDER][PITCH] __attribute__((aligned(PC_ALIGNMENT)));

// Reflection k is I - weights[k] v v', where v is row k and ends with a 1 in column k.
typedef struct {
  square vectors;
  real weights[MOST_ORDER];
} reflections;

typedef struct {
  double main[MOST_ORDER], side[MOST_ORDER]; // side[k] joins k and k + 1
} diagonals;

// Makes reflection k, which takes the k + 1 numbers of `x` to their last place. Returns that entry.
static inline double find_reflection(reflections *all, int64_t k, const real *x, int64_t step) {
  real *v = all->vectors[k];
  REAL(store)(v + k / REAL_LANES * REAL_LANES, VZERO);
  double squares = 0;
  for (int64_t j = 0; j < k; j++)
    v[j] = x[j * step], squares += (double)v[j] * v[j];
  const double last = x[k * step];
  all->weights[k] = 0;
  if (squares < SMALLEST_NORMAL / REAL_EPSILON)
    return last;
  const double image = -__builtin_copysign(__builtin_sqrt(squares + last * last), last);
  for (int64_t j = 0; j < k; j += REAL_LANES)
    REAL(store)(v + j, REAL(div)(REAL(load)(v + j), REAL(splat)(last - image)));
  v[k] = 1;
  all->weights[k] = (image - last) / image;
  return image;
}

PC_INLINE real dot_of(const real *x, const real *y, int64_t length) {
  vreal sum = VZERO;
  for (int64_t j = 0; j < length; j += REAL_LANES)
    sum = REAL(fma)(REAL(load)(x + j), REAL(load)(y + j), sum);
  return lane_sum(sum);
}

PC_INLINE void subtract_multiple(real *x, real factor, const real *y, int64_t length) {
  const vreal times = REAL(splat)(factor);
  for (int64_t j = 0; j < length; j += REAL_LANES)
    REAL(store)(x + j, less_product(REAL(load)(x + j), times, REAL(load)(y + j)));
}

// weight * a v, for the first `rows` rows.
PC_INLINE void project_rows(real *sums, square a, int64_t rows, const reflections *all, int64_t k) {
  for (int64_t i = 0; i < rows; i++)
    sums[i] = all->weights[k] * dot_of(a[i], all->vectors[k], k + 1);
}

// Multiplies the first `rows` rows by reflection k, from the right.
static inline void reflect_rows(square a, int64_t rows, const reflections *all, int64_t k) {
  real sums[MOST_ORDER];
  project_rows(sums, a, rows, all, k);
  for (int64_t i = 0; i < rows; i++)
    subtract_multiple(a[i], sums[i], all->vectors[k], k + 1);
}

// Multiplies the first k + 1 rows and columns by reflection k, from the left.
static inline void reflect_columns(square a, const reflections *all, int64_t k) {
  const real *v = all->vectors[k];
  for (int64_t j = 0; j <= k; j += REAL_LANES) {
    vreal even = VZERO, odd = k % 2 ? VZERO : REAL(load)(a[k] + j);
    for (int64_t i = 0; i < k; i += 2) {
      even = REAL(fma)(REAL(splat)(v[i]), REAL(load)(a[i] + j), even);
      odd = REAL(fma)(REAL(splat)(v[i + 1]), REAL(load)(a[i + 1] + j), odd);
    }
    const vreal sum = REAL(mul)(REAL(add)(even, odd), REAL(splat)(all->weights[k]));
    for (int64_t i = 0; i <= k; i++)
      REAL(store)(a[i] + j, less_product(REAL(load)(a[i] + j), REAL(splat)(v[i]), sum));
  }
}

// The same from both sides of a symmetric matrix. Products that are not fused keep it symmetric.
static inline void reflect_both_sides(square a, const reflections *all, int64_t k) {
  const real *v = all->vectors[k];
  real w[MOST_ORDER];
  REAL(store)(w + k / REAL_LANES * REAL_LANES, VZERO);
  project_rows(w, a, k + 1, all, k);
  subtract_multiple(w, all->weights[k] / 2 * dot_of(w, v, k + 1), v, k + 1);
  for (int64_t i = 0; i <= k; i++) {
    const vreal v_i = REAL(splat)(v[i]), w_i = REAL(splat)(w[i]);
    for (int64_t j = 0; j <= k; j += REAL_LANES) {
      const vreal change =
          REAL(add)(REAL(mul)(v_i, REAL(load)(w + j)), REAL(mul)(w_i, REAL(load)(v + j)));
      REAL(store)(a[i] + j, REAL(sub)(REAL(load)(a[i] + j), change));
    }
  }
}

static inline void clear_square(square a, int64_t order) {
  for (int64_t i = 0; i < order; i++)
    for (int64_t j = 0; j < order; j += REAL_LANES)
      REAL(store)(a[i] + j, VZERO);
}

// The product of the first `count` reflections.
static inline void multiply_out(square product, int64_t order, const reflections *all,
                                int64_t count) {
  clear_square(product, order);
  for (int64_t k = 0; k < order; k++) {
    product[k][k] = 1;
    if (k < count && all->weights[k] != 0)
      reflect_rows(product, k + 1, all, k);
  }
}

// Takes order - 1 reflections.
static inline void tridiagonalise(square a, int64_t order, diagonals *d, reflections *both) {
  for (int64_t k = order - 1; k >= 0; k--) {
    d->main[k] = a[k][k];
    if (k == 0)
      break;
    d->side[k - 1] = find_reflection(both, k - 1, a[k], 1);
    if (both->weights[k - 1] != 0)
      reflect_both_sides(a, both, k - 1);
  }
}

// Takes order - 1 reflections from the left, and `order` from the right. The side is the upper one.
static inline void bidiagonalise(square a, int64_t order, diagonals *d, reflections *left,
                                 reflections *right) {
  for (int64_t k = order - 1; k >= 0; k--) {
    d->main[k] = find_reflection(right, k, a[k], 1);
    if (k == 0)
      break;
    if (right->weights[k] != 0)
      reflect_rows(a, k, right, k);
    d->side[k - 1] = find_reflection(left, k - 1, (const real *)a + k, PITCH);
    if (left->weights[k - 1] != 0)
      reflect_columns(a, left, k - 1);
  }
}
