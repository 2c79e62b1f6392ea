// Finds a lost pivot in the factors of one matrix. See pivots.h.
//
// Build: 32-byte vectors, no scheduling
#include <math.h>

#include "dense/solve/blocked/blocked.h"
#include "dense/solve/pivots.h"
#include "simd/real.h"

typedef enum { LARGEST, SQUARES } norm;

PC_INLINE vreal grown(norm kind, vreal so_far, vreal term) {
  return kind == SQUARES ? REAL(fma)(term, term, so_far) : about_greater(REAL(abs)(term), so_far);
}

// Entry (i, j) of a triangle is taken times by_column[j] and, for SQUARES, by_row[i]. The vectors
// are padded to whole ones.
typedef struct {
  real *norms;
  const real *by_row, *by_column;
  norm kind;
  bool by_rows; // the dense lines are rows
} norming;

// Takes in a vector of a line's entries, from `at` on.
PC_INLINE void take_in(norming n, vreal *own, int64_t line, int64_t at, vreal entries,
                       vint inside) {
  vreal terms =
      REAL(mul)(entries, n.by_rows ? REAL(load)(n.by_column + at) : REAL(splat)(n.by_column[line]));
  if (n.kind == SQUARES)
    terms = REAL(mul)(terms, n.by_rows ? REAL(splat)(n.by_row[line]) : REAL(load)(n.by_row + at));
  terms = REAL(from_bits)(v_and(inside, REAL(bits)(terms)));
  if (n.by_rows)
    *own = grown(n.kind, *own, terms);
  else
    REAL(store)(n.norms + at, grown(n.kind, REAL(load)(n.norms + at), terms));
}

PC_INLINE vint lanes_below(int64_t count) {
  static const real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return REAL(gt)(REAL(splat)(count), REAL(load)(numbers));
}

// The norm of each row of a triangle. A `unit` diagonal is left out.
PC_INLINE void row_norms(norming n, triangle t) {
  const int64_t order = t.m.rows;
  const bool is_head = t.upper != n.by_rows;
  memset(n.norms, 0, pc_round_up(order, REAL_LANES) * sizeof(real));
  for (int64_t line = 0; line < order; line++) {
    const real *entries = n.by_rows ? element(t.m, line, 0) : element(t.m, 0, line);
    const int64_t start = is_head ? 0 : line + t.unit, stop = is_head ? line + !t.unit : order;
    int64_t at = start & -REAL_LANES;
    vint inside = v_not(lanes_below(start - at));
    vreal own = VZERO;
    for (; at + REAL_LANES <= stop; at += REAL_LANES, inside = i32_splat(-1))
      take_in(n, &own, line, at, REAL(load)(entries + at), inside);
    if (at < stop)
      take_in(n, &own, line, at, load_up_to(entries + at, order - at),
              v_and(inside, lanes_below(stop - at)));
    if (n.by_rows)
      n.norms[line] = n.kind == SQUARES ? lane_sum(own) : greatest_lane(own);
  }
}

static void largest_in_rows(real *norms, triangle t, const real *by_column) {
  if (t.m.column_step == 1)
    row_norms((norming){norms, NULL, by_column, LARGEST, true}, t);
  else
    row_norms((norming){norms, NULL, by_column, LARGEST, false}, t);
}

static void squares_in_rows(real *norms, triangle t, const real *by_row, const real *by_column) {
  row_norms((norming){norms, by_row, by_column, SQUARES, t.m.column_step == 1}, t);
}

// The `squared_terms` of each step.
typedef struct {
  real *diagonal, *others;
} term_list;

PC_INLINE squared_terms terms_at(term_list list, int64_t j) {
  return (squared_terms){REAL(splat)(list.diagonal[j]), REAL(splat)(list.others[j])};
}

typedef struct {
  matrix a;
  bool symmetric;
  real *above; // what each pivot is compared with
  real *rows;  // the largest entry of each row of U, once its columns are scaled to 1
  real *x, *scales;
  term_list left, right;
} examination;

static void fill(real *to, real value, int64_t count) {
  for (int64_t i = 0; i < count; i += REAL_LANES)
    REAL(store)(to + i, REAL(splat)(value));
}

// For an upper triangle and the null vector that ends in `last` at k. Row j is times scales[j].
static void square_terms(const examination *e, term_list to, triangle t, int64_t k, real last) {
  for (int64_t j = 0; j < k; j++)
    e->x[j] = -last * *element(t.m, j, k);
  solve_vector(diagonal_block(t, 0, k), (matrix){e->x, k, 1, 1, 1}, NULL);
  e->x[k] = last;
  squares_in_rows(to.others, (triangle){block_of(t.m, 0, 0, k + 1, k + 1), true, true}, e->scales,
                  e->x);
  for (int64_t j = 0; j < k; j++) {
    const real term = (t.unit ? 1 : *element(t.m, j, j)) * e->x[j] * e->scales[j];
    to.diagonal[j] = term * term;
  }
}

// The scales cancel, and only keep the squares in range.
static bool is_pivot_lost(const examination *e, int64_t k) {
  const real pivot = fabs(*element(e->a, k, k));
  const real last = 1 / (e->symmetric ? pivot : sqrt(pivot));
  for (int64_t j = 0; j < k; j++)
    e->scales[j] = e->symmetric ? 1 : e->rows[j] / e->rows[k];
  square_terms(e, e->left, (triangle){transposed(e->a), true, !e->symmetric}, k,
               e->symmetric ? last : 1);
  if (!e->symmetric) {
    for (int64_t j = 0; j < k; j++)
      e->scales[j] = last / e->scales[j];
    square_terms(e, e->right, (triangle){e->a, true}, k, last);
  }
  const term_list right = e->symmetric ? e->left : e->right;
  vreal noise = VZERO;
  for (int64_t j = 0; j < k; j++)
    noise = REAL(add)(noise, noise_of_step(terms_at(e->left, j), terms_at(right, j), j, k));
  return v_any(is_lost(noise));
}

PC_INLINE real size_of(matrix a, int64_t k, bool symmetric) {
  const real pivot = fabs(*element(a, k, k));
  return symmetric ? pivot * pivot : pivot;
}

static bool is_below(const examination *e, int64_t k, real ratio) {
  return size_of(e->a, k, e->symmetric) <= ratio * e->above[k];
}

// Lowers `above` for the rows that are small as a whole.
static void allow_for_rows(const examination *e) {
  for (int64_t k = 0; k < e->a.rows; k++)
    e->scales[k] = 1 / fmax(fmax(e->above[k], fabs(*element(e->a, k, k))), LEAST_NORMAL);
  largest_in_rows(e->rows, (triangle){e->a, .upper = true}, e->scales);
  largest_in_rows(e->x, (triangle){e->a, .unit = true}, e->rows);
  for (int64_t k = 0; k < e->a.rows; k++)
    e->above[k] *= e->x[k];
}

real largest_on_diagonal(matrix a) {
  real largest = 0;
  for (int64_t k = 0; k < a.rows; k++)
    largest = *element(a, k, k) > largest ? *element(a, k, k) : largest;
  return largest;
}

static real largest_in_upper(matrix a) {
  const bool by_rows = a.column_step == 1;
  vreal largest = VZERO;
  for (int64_t line = 0; line < a.rows; line++) {
    const real *entries = by_rows ? element(a, line, line) : element(a, 0, line);
    const int64_t count = by_rows ? a.rows - line : line + 1;
    vreal own = REAL(abs)(count < REAL_LANES ? load_part(entries, count)
                                             : REAL(load)(entries + count - REAL_LANES));
    for (int64_t at = 0; at + REAL_LANES < count; at += REAL_LANES)
      own = about_greater(own, REAL(abs)(REAL(load)(entries + at)));
    largest = about_greater(largest, own);
  }
  return v_any(v_not(REAL(eq)(largest, largest))) ? INFINITY : greatest_lane(largest);
}

// A quick test that no pivot is small, which spares most matrices the search. `most` bounds what
// any pivot is compared with.
static bool are_all_large(matrix a, bool symmetric, real most) {
  bool large = true;
  for (int64_t k = 0; k < a.rows; k++)
    large &= size_of(a, k, symmetric) > small_ratio(a.rows) * most;
  return large;
}

int64_t find_lost_pivot(matrix factors, bool symmetric, real diagonal, void *scratch) {
  if (are_all_large(factors, symmetric, symmetric ? diagonal : largest_in_upper(factors)))
    return 0;
  const int64_t order = factors.rows, step = pc_round_up(order, REAL_LANES);
  real *own = scratch, ratio = small_ratio(order);
  examination e = {factors, symmetric, own, own + step, own + 2 * step, own + 3 * step};
  e.left = (term_list){own + 4 * step, own + 5 * step};
  e.right = (term_list){own + 6 * step, own + 7 * step};
  fill(own, 1, 4 * step);
  if (symmetric)
    squares_in_rows(e.above, (triangle){factors, .unit = true}, e.scales, e.scales);
  else
    largest_in_rows(e.above, (triangle){transposed(factors), .unit = true}, e.scales);
  int64_t k = 1;
  while (k < order && !is_below(&e, k, ratio))
    k++;
  if (k < order && !symmetric)
    allow_for_rows(&e);
  for (bool any_doubt = false; k < order; k++)
    if (is_below(&e, k, ratio) || (any_doubt && k == order - 1)) {
      if (is_pivot_lost(&e, k))
        return k + 1;
      // An ill-conditioned matrix may have many doubtful pivots. Each that proves sound halves the
      // ratio, so that few are examined.
      any_doubt = true, ratio = fmax(ratio / 2, 8 * REAL_EPSILON);
    }
  return 0;
}
