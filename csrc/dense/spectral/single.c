// `eigh` and `svd` of one matrix at a time: reflections condense it, and QR steps finish it.
//
// Build: 32-byte vectors, no scheduling
#include "dense/spectral/single_chasing.h"
#include "simd/real.h"

typedef struct {
  square a, u; // `a` becomes the right vectors. Both hold vectors in rows
  reflections left, right;
  diagonals d;
} workspace;

typedef struct {
  real unit, largest; // the latter in units
} scale;

// Returns whether all entries are finite. Rows and columns are reversed, so that the reflections
// start at the first: graded matrices mostly have their large entries there, which then stay put.
PC_INLINE bool load_scaled(square to, matrix a, bool symmetric, scale *size) {
  const int64_t order = a.rows, last = order - 1;
  clear_square(to, order);
  for (int64_t i = 0; i < order; i++)
    for (int64_t j = 0; j < (symmetric ? i + 1 : order); j++) {
      to[last - i][last - j] = *element(a, i, j);
      if (symmetric)
        to[last - j][last - i] = *element(a, i, j);
    }
  vreal sizes = VZERO;
  for (int64_t i = 0; i < order; i++)
    for (int64_t j = 0; j < order; j += REAL_LANES)
      sizes = REAL(max)(sizes, REAL(abs)(REAL(load)(to[i] + j)));
  real lanes[REAL_LANES], largest = 0;
  REAL(store)(lanes, sizes);
  for (int lane = 0; lane < REAL_LANES; lane++) {
    if (!(lanes[lane] <= LARGEST_REAL))
      return false;
    largest = lanes[lane] > largest ? lanes[lane] : largest;
  }
  REAL(store)(lanes, unit_of(REAL(splat)(largest)));
  *size = (scale){lanes[0], largest / lanes[0]};
  const vreal factor = REAL(splat)(1 / size->unit);
  for (int64_t i = 0; i < order; i++)
    for (int64_t j = 0; j < order; j += REAL_LANES)
      REAL(store)(to[i] + j, REAL(mul)(REAL(load)(to[i] + j), factor));
  return true;
}

// The positions of the values in ascending order, or of their magnitudes in descending order.
static void sort_positions(int *positions, const double *values, int order, bool symmetric) {
  double keys[MOST_ORDER];
  for (int k = 0; k < order; k++)
    keys[k] = symmetric ? values[k] : -__builtin_fabs(values[k]);
  for (int k = 0; k < order; k++) {
    int rank = 0;
    for (int j = 0; j < k; j++)
      rank += keys[j] <= keys[k];
    for (int j = k + 1; j < order; j++)
      rank += keys[j] < keys[k];
    positions[rank] = k;
  }
}

// Of the entry of the largest magnitude that comes first once the vector is reversed again.
static real leading_sign(const real *x, int64_t length) {
  real largest = 0;
  int64_t place = 0;
  for (int64_t j = 0; j < length; j++) {
    const real size = __builtin_fabs(x[j]);
    place = size >= largest ? j : place;
    largest = size > largest ? size : largest;
  }
  return x[place] < 0 ? -1 : 1;
}

static void store_row(matrix to, int64_t row, const real *x, real sign) {
  for (int64_t j = 0; j < to.columns; j++)
    *element(to, row, j) = sign * x[to.columns - 1 - j] + 0;
}

static void spoil(matrix m) {
  for (int64_t i = 0; i < m.rows; i++)
    for (int64_t j = 0; j < m.columns; j++)
      *element(m, i, j) = __builtin_nan("");
}

// Both take vectors in rows. `eigh` has no left ones.
typedef struct {
  matrix values, left, right;
} results;

static int store_sorted(results to, workspace *w, real unit, bool symmetric) {
  const int order = to.values.rows;
  int positions[MOST_ORDER];
  sort_positions(positions, w->d.main, order, symmetric);
  for (int rank = 0; rank < order; rank++) {
    const int k = positions[rank];
    const double value = w->d.main[k];
    const real scaled = (symmetric ? value : __builtin_fabs(value)) * unit + 0;
    const real sign = leading_sign(w->a[k], order);
    if (!(__builtin_fabs(scaled) <= LARGEST_REAL))
      return NOT_FINITE;
    *element(to.values, rank, 0) = scaled;
    store_row(to.right, rank, w->a[k], sign);
    if (!symmetric)
      store_row(to.left, rank, w->u[k], value < 0 ? -sign : sign);
  }
  return SUCCEEDED;
}

static int decompose_symmetric(results to, matrix a, workspace *w) {
  scale size;
  if (!load_scaled(w->a, a, true, &size))
    return NOT_FINITE;
  tridiagonalise(w->a, a.rows, &w->d, &w->right);
  multiply_out(w->a, a.rows, &w->right, a.rows - 1);
  if (!diagonalise_symmetric(&w->d, a.rows, size.largest, w->a))
    return NOT_CONVERGED;
  return store_sorted(to, w, size.unit, true);
}

static int decompose_general(results to, matrix a, workspace *w) {
  scale size;
  if (!load_scaled(w->a, a, false, &size))
    return NOT_FINITE;
  bidiagonalise(w->a, a.rows, &w->d, &w->left, &w->right);
  multiply_out(w->u, a.rows, &w->left, a.rows - 1);
  multiply_out(w->a, a.rows, &w->right, a.rows);
  if (!diagonalise_general(&w->d, a.rows, size.largest, w->u, w->a))
    return NOT_CONVERGED;
  return store_sorted(to, w, size.unit, false);
}

PC_INLINE matrix item_of(const pc_job *job, const batch_run *run, int operand, int64_t i) {
  return matrix_of(job, operand, run_data(run, operand, i));
}

static void report(char *status, int outcome, results to) {
  *(int32_t *)status = outcome;
  if (outcome != SUCCEEDED)
    spoil(to.values), spoil(to.left), spoil(to.right);
}

PC_FUNCTION(eigh_single, const pc_job *job, const pc_window *window) {
  batch all;
  open_batch(&all, job, window);
  BATCH_RUNS (run, &all, 0, all.count)
    for (int64_t i = 0; i < run.count; i++) {
      const results to = {.values = item_of(job, &run, EIGH_VALUES, i),
                          .right = transposed(item_of(job, &run, EIGH_VECTORS, i))};
      report(run_data(&run, EIGH_STATUS, i),
             decompose_symmetric(to, item_of(job, &run, EIGH_A, i), job->scratch), to);
    }
}

PC_FUNCTION(svd_single, const pc_job *job, const pc_window *window) {
  batch all;
  open_batch(&all, job, window);
  BATCH_RUNS (run, &all, 0, all.count)
    for (int64_t i = 0; i < run.count; i++) {
      const results to = {item_of(job, &run, SVD_VALUES, i),
                          transposed(item_of(job, &run, SVD_U, i)), item_of(job, &run, SVD_VH, i)};
      report(run_data(&run, SVD_STATUS, i),
             decompose_general(to, item_of(job, &run, SVD_A, i), job->scratch), to);
    }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  (void)job;
  needs->scratch = sizeof(workspace);
}

PC_KERNELS(DENSE_KERNEL(eigh_single, prepare), DENSE_KERNEL(svd_single, prepare));
