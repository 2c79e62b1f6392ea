// The kernels of the factorisations and solvers that take a batch one matrix at a time.
//
// Build: no scheduling
#include <math.h>

#include "dense/solve/blocked/blocked_batch.h"
#include "dense/solve/determinant.h"
#include "simd/real.h"

enum { A, B, PIVOTS }; // the inputs

enum {
  FEW_COLUMNS = 3, // right-hand sides that are best solved one by one
  SLICE = 256,     // right-hand sides that are solved together, at most
  GRANULE = 2 * REAL_LANES,
};

static pivot_list pivots_at(const work *w, const batch_run *at, int k) {
  const pc_view *view = operand_of(w->job, k);
  return (pivot_list){at->data[k], view->stride[view->ndim - 1], view->dtype == PC_I64};
}

static const dense_params *options_of(const work *w) { return w->job->params; }

static matrix transposed_if(bool turn, matrix m) { return turn ? transposed(m) : m; }

static void lu_one(const void *context, int64_t index, team crew) {
  const work *w = context;
  const batch_run at = operands_at(w, index);
  const matrix factors = matrix_at(w, &at, w->job->inputs);
  const pivot_list pivots = pivots_at(w, &at, w->job->inputs + 1);
  const int64_t status = factor_matrix(crew, factors, matrix_at(w, &at, A), pivots);
  set_status(w, &at, status);
  if (!status)
    return;
  fill_matrix(factors, NAN);
  for (int64_t i = 0; i < w->order; i++)
    set_pivot(pivots, i, i);
}

static void cholesky_one(const void *context, int64_t index, team crew) {
  const work *w = context;
  const batch_run at = operands_at(w, index);
  const bool upper = options_of(w)->upper;
  const matrix lower = transposed_if(upper, matrix_at(w, &at, w->job->inputs));
  const int64_t status =
      factor_matrix(crew, lower, transposed_if(upper, matrix_at(w, &at, A)), (pivot_list){0});
  set_status(w, &at, status);
  if (status)
    fill_matrix(lower, NAN);
}

// What the systems of a group share. Every solver is one or two triangles, and perhaps pivots.
typedef struct {
  const work *w;
  int64_t group;
  triangle triangles[2]; // in the order of solving
  int count;
  real alpha;
  bool on_the_right;
  pivot_list pivots; // unless each system brings its own
  int64_t status;    // not 0 for a singular matrix
} solver;

typedef struct {
  const solver *by;
  matrix b, x; // b has no data if it is the identity
  pivot_list pivots;
  int64_t slices;
} equations;

static void solve_slice(void *context, int64_t index, void *scratch) {
  const equations *e = context;
  const int64_t granules = pc_divide_up(e->x.columns, GRANULE);
  const int64_t start = pc_share(granules, index, e->slices) * GRANULE;
  const int64_t stop = pc_min(pc_share(granules, index + 1, e->slices) * GRANULE, e->x.columns);
  const matrix x = columns_of(e->x, start, stop);
  const bool pivots_last = options_of(e->by->w)->transpose;
  if (e->b.data) {
    copy_matrix(x, columns_of(e->b, start, stop));
  } else {
    fill_matrix(x, 0);
    for (int64_t k = start; k < stop; k++)
      *element(e->x, k, k) = 1;
  }
  if (e->by->alpha != 1)
    scale_matrix(x, e->by->alpha);
  if (e->pivots.data && !pivots_last)
    exchange_rows(x, e->pivots, 0, x.rows, false);
  for (const triangle *t = e->by->triangles; t < e->by->triangles + e->by->count; t++)
    if (e->x.columns > FEW_COLUMNS)
      solve_columns(*t, x, scratch);
    else
      for (int64_t j = 0; j < x.columns; j++)
        solve_vector(*t, columns_of(x, j, j + 1), scratch);
  if (e->pivots.data && pivots_last)
    exchange_rows(x, e->pivots, 0, x.rows, true);
}

static bool are_in_range(pivot_list pivots, int64_t order) {
  for (int64_t i = 0; i < order; i++)
    if (pivot_at(pivots, i) < 0 || pivot_at(pivots, i) >= order)
      return false;
  return true;
}

static void solve_system(const void *context, int64_t member, team crew) {
  const solver *s = context;
  const work *w = s->w;
  const batch_run at = operands_at(w, s->group * w->group_size + member);
  const bool has_pivots = w->job->inputs > PIVOTS;
  const bool turn = s->on_the_right && options_of(w)->axes[B] == 2;
  equations e = {s, w->job->inputs > B ? transposed_if(turn, matrix_at(w, &at, B)) : (matrix){0},
                 transposed_if(turn, matrix_at(w, &at, w->job->inputs)),
                 has_pivots ? pivots_at(w, &at, PIVOTS) : s->pivots};
  if (w->job->outputs > 1)
    set_status(w, &at, s->status);
  if (!e.x.rows || !e.x.columns)
    return;
  if (s->status || (has_pivots && !are_in_range(e.pivots, w->order))) {
    fill_matrix(e.x, NAN);
    return;
  }
  e.slices = pc_min(pc_round_up(pc_divide_up(e.x.columns, SLICE), threads_of(crew)),
                    pc_divide_up(e.x.columns, GRANULE));
  run_tasks(crew, e.slices, solve_slice, &e);
}

static bool is_singular(triangle t) {
  for (int64_t i = 0; i < t.m.rows && !t.unit; i++)
    if (*element(t.m, i, i) == 0)
      return true;
  return false;
}

static void solve_group(solver *s, team crew) {
  if (!s->status)
    s->status = is_singular(s->triangles[0].unit ? s->triangles[s->count - 1] : s->triangles[0]);
  spread(s->w, crew, s->w->group_size, solve_system, s);
}

static solver lu_solver(const work *w, int64_t group, matrix factors) {
  const bool transpose = options_of(w)->transpose;
  const matrix m = transposed_if(transpose, factors);
  return (solver){w, group, {{m, false, !transpose}, {m, true, transpose}}, 2, .alpha = 1};
}

// The bytes of scratch in which `solve` keeps its factors. Its pivots come after them.
static int64_t factors_size(int64_t order) { return order * spread_step(order) * sizeof(real); }

static solver factor_in_scratch(const work *w, int64_t group, team crew) {
  char *own = crew.job ? crew.job->scratch : (char *)crew.scratch + blocked_scratch(w->order);
  const matrix factors = {(real *)own, w->order, w->order, spread_step(w->order), 1};
  solver s = lu_solver(w, group, factors);
  s.pivots = (pivot_list){own + factors_size(w->order), sizeof(int32_t)};
  s.status = factor_matrix(crew, factors, matrix_of_group(w, group), s.pivots);
  return s;
}

static void factor_and_solve(const void *context, int64_t group, team crew) {
  solver s = factor_in_scratch(context, group, crew);
  solve_group(&s, crew);
}

static void det_one(const void *context, int64_t index, team crew) {
  const work *w = context;
  const batch_run at = operands_at(w, index);
  const solver s = factor_in_scratch(w, index, crew);
  const matrix factors = s.triangles[0].m;
  real *result = (real *)at.data[w->job->inputs];
  if (s.status) {
    *result =
        failed_determinant(matrix_at(w, &at, A), *element(factors, s.status - 1, s.status - 1));
    return;
  }
  *result = product_in_range(factors.data, factors.row_step + 1, w->order);
  for (int64_t k = 0; k < w->order; k++)
    *result = pivot_at(s.pivots, k) == k ? *result : -*result;
}

static void solve_with_lu(const void *context, int64_t group, team crew) {
  solver s = lu_solver(context, group, matrix_of_group(context, group));
  solve_group(&s, crew);
}

static void solve_with_cholesky(const void *context, int64_t group, team crew) {
  const work *w = context;
  const matrix lower = transposed_if(options_of(w)->upper, matrix_of_group(w, group));
  solver s = {w, group, {{lower}, {transposed(lower), .upper = true}}, 2, .alpha = 1};
  solve_group(&s, crew);
}

// x @ a = b is the transpose of a system with the matrix on the left.
static void solve_with_triangle(const void *context, int64_t group, team crew) {
  const work *w = context;
  const dense_params *options = options_of(w);
  const bool turn = options->transpose != options->right;
  const triangle t = {transposed_if(turn, matrix_of_group(w, group)), options->upper != turn,
                      options->unit};
  solver s = {w, group, {t}, 1, options->alpha, options->right};
  solve_group(&s, crew);
}

PC_FUNCTION(lu_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, lu_one);
}

PC_FUNCTION(cholesky_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, cholesky_one);
}

PC_FUNCTION(det_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, det_one);
}

PC_FUNCTION(inv_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, factor_and_solve);
}

PC_FUNCTION(solve_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, factor_and_solve);
}

PC_FUNCTION(solve_lu_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, solve_with_lu);
}

PC_FUNCTION(solve_cholesky_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, solve_with_cholesky);
}

PC_FUNCTION(solve_triangular_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, solve_with_triangle);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->task_scratch = blocked_scratch(matrix_of(job, A, NULL).rows);
}

static void prepare_solve(const pc_job *job, pc_needs *needs) {
  const int64_t order = matrix_of(job, A, NULL).rows;
  need_factors(job, needs, blocked_scratch(order), factors_size(order) + order * sizeof(int32_t));
}

PC_KERNELS(DENSE_KERNEL(det_blocked, prepare_solve), DENSE_KERNEL(inv_blocked, prepare_solve),
           DENSE_KERNEL(lu_blocked, prepare), DENSE_KERNEL(cholesky_blocked, prepare),
           DENSE_KERNEL(solve_blocked, prepare_solve), DENSE_KERNEL(solve_lu_blocked, prepare),
           DENSE_KERNEL(solve_cholesky_blocked, prepare),
           DENSE_KERNEL(solve_triangular_blocked, prepare));
