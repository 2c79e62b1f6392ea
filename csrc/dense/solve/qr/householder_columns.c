// The parts of a blocked QR that work down whole columns, with no product.
//
// Build: 32-byte vectors, no scheduling
#include <math.h>
#include <stdatomic.h>

#include "dense/solve/qr/householder.h"
#include "dense/solve/qr/reflectors.h"
#include "simd/real.h"

enum {
  TOGETHER = 4,          // dot products that share the reading of v
  RUN = 16 * REAL_LANES, // elements that are summed before they join the total
  BAND = 256,            // rows of a thin matrix that stay in the cache while each column is copied
};

PC_INLINE real first_of(vreal a) {
  real lanes[REAL_LANES];
  REAL(store)(lanes, a);
  return lanes[0];
}

PC_INLINE void multiply_run(real *x, int64_t length, vreal first, vreal second) {
  for (int64_t i = 0; i < length; i += REAL_LANES)
    REAL(store)(x + i, REAL(mul)(REAL(mul)(REAL(load)(x + i), first), second));
}

static void copy_in_bands(matrix to, matrix from) {
  if (to.columns >= REAL_LANES || (to.row_step == 1 && from.row_step == 1)) {
    copy_matrix(to, from);
    return;
  }
  for (int64_t start = 0; start < to.rows; start += BAND)
    for (int64_t j = 0; j < to.columns; j++) {
      real *target = element(to, start, j);
      const real *source = element(from, start, j);
      const int64_t rows = pc_min(BAND, to.rows - start);
#pragma GCC unroll 4
      for (int64_t i = 0; i < rows; i++)
        target[i * to.row_step] = source[i * from.row_step];
    }
}

void load_scaled(matrix to, real *scales, matrix from) {
  for (int64_t j = 0; j < to.columns; j++)
    REAL(store)(element(to, (to.rows - 1) & -REAL_LANES, j), VZERO);
  copy_in_bands(to, from);
  for (int64_t j = 0; j < to.columns; j++) {
    real *column = element(to, 0, j);
    vreal largest = VZERO;
    for (int64_t i = 0; i < to.rows; i += REAL_LANES)
      largest = about_greater(largest, REAL(abs)(REAL(load)(column + i)));
    const bool has_nan = v_any(v_not(REAL(eq)(largest, largest)));
    const vreal scale = scale_for(REAL(splat)(has_nan ? NAN : greatest_lane(largest)));
    scales[j] = first_of(scale);
    multiply_run(column, to.rows, scale, REAL(splat)(1));
  }
}

// The totals are compensated, so that their error does not grow with the length.
PC_INLINE void take_dots(real *dots, const real *v, matrix columns, int count, real lift) {
  vreal totals[TOGETHER], lost[TOGETHER], sums[TOGETHER];
  for (int c = 0; c < count; c++)
    totals[c] = lost[c] = VZERO;
  for (int64_t start = 0; start < columns.rows; start += RUN) {
    for (int c = 0; c < count; c++)
      sums[c] = lost[c];
    for (int64_t i = start; i < pc_min(start + RUN, columns.rows); i += REAL_LANES)
      for (int c = 0; c < count; c++) {
        const vreal other = REAL(load)(columns.data + c * columns.column_step + i);
        sums[c] = REAL(fma)(REAL(mul)(REAL(load)(v + i), REAL(splat)(lift)),
                            REAL(mul)(other, REAL(splat)(lift)), sums[c]);
      }
    for (int c = 0; c < count; c++) {
      const vreal next = REAL(add)(totals[c], sums[c]);
      lost[c] = REAL(sub)(sums[c], REAL(sub)(next, totals[c])), totals[c] = next;
    }
  }
  for (int c = 0; c < count; c++)
    dots[c] = lane_sum(totals[c]);
}

PC_INLINE void subtract_multiples(matrix columns, const real *v, const real *dots, real tau,
                                  int count) {
  vreal factors[TOGETHER];
  for (int c = 0; c < count; c++)
    factors[c] = REAL(splat)(-tau * dots[c]);
  for (int64_t i = 0; i < columns.rows; i += REAL_LANES) {
    const vreal weights = REAL(load)(v + i);
    for (int c = 0; c < count; c++) {
      real *at = columns.data + c * columns.column_step + i;
      REAL(store)(at, REAL(fma)(weights, factors[c], REAL(load)(at)));
    }
  }
}

// Takes the dot products of v with the columns, and reflects them unless tau is 0.
PC_FUNCTION(sweep_columns, real *dots, const real *v, matrix columns, real tau) {
  for (int64_t j = 0; j < columns.columns; j += TOGETHER) {
    const matrix few = columns_of(columns, j, pc_min(j + TOGETHER, columns.columns));
#pragma GCC unroll 4
    for (int count = 1; count <= TOGETHER; count++)
      if (count == few.columns) {
        take_dots(dots + j, v, few, count, 1);
        if (tau != 0)
          subtract_multiples(few, v, dots + j, tau, count);
      }
  }
}

// From the start of the vector that holds row k. Reflector k has zeros before that row.
PC_INLINE matrix from_row(matrix m, int64_t k) {
  return block_of(m, k & -REAL_LANES, 0, m.rows - (k & -REAL_LANES), m.columns);
}

// Moves the top of column k to R, and makes a reflector of the rest. Returns its tau.
static real make_reflector(const householder *h, int64_t k) {
  real *column = element(h->v, 0, k), *top = element(h->r, 0, k), squares, lifted;
  memcpy(top, column, (k + 1) * sizeof(real));
  memset(column, 0, (k + 1) * sizeof(real));
  const matrix rest = from_row(columns_of(h->v, k, k + 1), k);
  take_dots(&squares, rest.data, rest, 1, 1);
  lifted = squares;
  if (squares < TINY * TINY)
    take_dots(&lifted, rest.data, rest, 1, LIFT);
  const reflector made =
      reflector_of(REAL(splat)(top[k]), REAL(splat)(squares), REAL(splat)(lifted));
  multiply_run(rest.data, rest.rows, made.lift, made.factor);
  top[k] = first_of(made.beta), column[k] = 1;
  return first_of(made.tau);
}

void factor_leaf(const householder *h, int64_t start, int64_t stop) {
  const matrix t = block_of_t(h, start, stop);
  for (int64_t j = 0; j < t.columns; j++) {
    const int64_t k = start + j;
    const real tau = *element(t, j, j) = make_reflector(h, k);
    const matrix below = from_row(h->v, k);
    real dots[LEAF_COLUMNS];
    sweep_columns(dots, element(below, 0, k), columns_of(below, k + 1, stop), tau);
    sweep_columns(dots, element(below, 0, k), columns_of(below, start, k), 0);
    for (int64_t i = 0; i < j; i++) {
      real sum = 0;
      for (int64_t d = i; d < j; d++)
        sum += *element(t, i, d) * dots[d];
      *element(t, i, j) = -tau * sum;
    }
  }
}

void reflect_in_turn(const householder *h, matrix columns) {
  real dots[WIDEST_SLICE];
  for (int64_t k = 0; k < h->v.columns; k++)
    sweep_columns(dots, element(from_row(h->v, k), 0, k), from_row(columns, k),
                  *block_of_t(h, k, k + 1).data);
}

void write_thin_q(const householder *h, matrix q, matrix right) {
  real dots[THIN_COLUMNS];
  for (int64_t k = q.columns - 1; k >= 0; k--) {
    const matrix below = from_row(h->v, k);
    const real tau = *block_of_t(h, k, k + 1).data;
    const real diagonal = right.data ? *element(right, k, k) : 1;
    for (int64_t j = k + 1; j < q.columns && right.data; j++)
      *element(h->v, k, j) = *element(right, k, j);
    sweep_columns(dots, element(below, 0, k), columns_of(below, k + 1, q.columns), tau);
    multiply_run(element(below, 0, k), below.rows, REAL(splat)(-tau), REAL(splat)(diagonal));
    *element(h->v, k, k) += diagonal;
  }
  copy_in_bands(q, h->v);
}

void unscale_solution(const householder *h, matrix x, const real *scales) {
  for (int64_t j = 0; j < x.columns; j++)
    for (int64_t i = 0; i < x.rows; i += REAL_LANES) {
      real *at = element(x, i, j);
      const vreal up = load_up_to(h->scales + i, x.rows - i);
      REAL(store)(at, rescaled(REAL(load)(at), up, REAL(splat)(scales[j])));
    }
}

void fit_short_columns(const householder *h, matrix sides) {
  for (int64_t j = 0; j < sides.columns; j += REAL_LANES) {
    vreal x[SHORT_COLUMN], largest = VZERO;
    for (int64_t i = 0; i < sides.rows; i++)
      largest = about_greater(largest, REAL(abs)(REAL(load)(element(sides, i, j))));
    const vreal scale = scale_for(largest);
    for (int64_t i = 0; i < sides.rows; i++)
      x[i] = REAL(mul)(REAL(load)(element(sides, i, j)), scale);
    for (int64_t k = 0; k < h->v.columns; k++) {
      vreal dot = VZERO;
      for (int64_t i = k; i < sides.rows; i++)
        dot = REAL(fma)(REAL(splat)(*element(h->v, i, k)), x[i], dot);
      dot = REAL(mul)(dot, REAL(splat)(-*element(h->t, k, k)));
      for (int64_t i = k; i < sides.rows; i++)
        x[i] = REAL(fma)(REAL(splat)(*element(h->v, i, k)), dot, x[i]);
    }
    for (int64_t k = h->v.columns - 1; k >= 0; k--) {
      const vreal found = REAL(div)(x[k], REAL(splat)(*element(h->r, k, k)));
      for (int64_t i = 0; i < k; i++)
        x[i] = REAL(fma)(REAL(splat)(-*element(h->r, i, k)), found, x[i]);
      REAL(store)(element(sides, k, j), rescaled(found, REAL(splat)(h->scales[k]), scale));
    }
  }
}

static real norm_of(const real *x, int64_t length) {
  vreal sum = VZERO;
  for (int64_t i = 0; i < length; i += REAL_LANES) {
    const vreal values = load_up_to(x + i, length - i);
    sum = REAL(fma)(values, values, sum);
  }
  return first_of(REAL(sqrt)(REAL(splat)(lane_sum(sum))));
}

typedef struct {
  const householder *h;
  int64_t columns;
  _Atomic int64_t first; // that was found to be dependent, or else `columns`
} examination;

// The task's scratch holds its columns of the inverse after what a product needs.
static void examine_columns(void *context, int64_t index, void *scratch) {
  examination *e = context;
  const householder *h = e->h;
  const int64_t start = index * EXAMINED, stop = pc_min(start + EXAMINED, e->columns);
  const matrix x = {(real *)((char *)scratch + GEMM_SCRATCH), stop, stop - start, EXAMINED, 1};
  memset(x.data, 0, stop * EXAMINED * sizeof(real));
  for (int64_t k = start; k < stop; k++)
    *element(x, k, k - start) = 1;
  solve_columns((triangle){block_of(h->r, 0, 0, stop, stop), .upper = true}, x, scratch);
  vreal squares[EXAMINED / REAL_LANES];
  memset(squares, 0, sizeof squares);
  for (int64_t i = 0; i < stop; i++)
    for (int v = 0; v < EXAMINED / REAL_LANES; v++) {
      const vreal weights = REAL(load)(element(x, i, v * REAL_LANES));
      const vreal terms = REAL(mul)(weights, REAL(splat)(h->norms[i]));
      squares[v] = REAL(fma)(terms, terms, squares[v]);
    }
  real totals[EXAMINED];
  memcpy(totals, squares, sizeof totals);
  for (int64_t k = start; k < stop; k++)
    if (!(totals[k - start] < most_squared_weights(h->v.rows - k)))
      for (int64_t seen = e->first; k < seen && !atomic_compare_exchange_weak(&e->first, &seen, k);)
        ;
}

int64_t first_dependent_column(team crew, const householder *h) {
  // Substitution must stop short of a zero or NaN, which would spoil the columns before it too.
  int64_t k = 0;
  for (; k < h->r.columns; k++) {
    h->norms[k] = norm_of(element(h->r, 0, k), k + 1);
    if (!(fabs(*element(h->r, k, k)) > REAL_EPSILON * h->norms[k]))
      break;
  }
  examination e = {h, k, k};
  run_tasks(crew, pc_divide_up(k, EXAMINED), examine_columns, &e);
  return e.first < h->r.columns ? e.first + 1 : 0;
}
