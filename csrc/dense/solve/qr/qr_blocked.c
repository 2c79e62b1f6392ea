// The kernels of QR and least squares that take a batch one matrix at a time.
//
// Build: no scheduling
#include <math.h>

#include "dense/solve/blocked/blocked_batch.h"
#include "dense/solve/qr/householder.h"
#include "simd/real.h"

enum { A, Q, R };  // the operands of `qr`
enum { B = 1, X }; // and the others of `lstsq`

enum {
  FEW_SIDES = 4,   // right-hand sides that are best reflected without products
  MOST_SIDES = 64, // that are solved together
  WIDE_SLICE = 1024,
};

// The bytes of a task's scratch before any room for the factors. Those after HOUSEHOLDER_SCRATCH
// hold right-hand sides, or columns of the inverse of R.
static int64_t working_bytes(const pc_job *job) {
  if (job->inputs == 1)
    return HOUSEHOLDER_SCRATCH;
  const matrix a = matrix_of(job, A, NULL);
  const int64_t sides = pc_min(matrix_of(job, B, NULL).columns, MOST_SIDES);
  return HOUSEHOLDER_SCRATCH +
         pc_max(spread_step(a.rows) * sides, a.columns * EXAMINED) * sizeof(real);
}

static void *room_for_factors(const work *w, team crew) {
  return crew.job ? crew.job->scratch : (char *)crew.scratch + working_bytes(w->job);
}

static void multiply_slice(void *context, int64_t index, void *scratch) {
  const product *whole = context;
  const int64_t start = index * WIDE_SLICE, columns = whole->out.columns - start;
  const product piece = gemm_piece(whole, 0, start, whole->out.rows, pc_min(columns, WIDE_SLICE));
  gemm_serial(&piece, scratch);
}

// Of a wide matrix only the first square is factored. The rest of R is a product.
static void qr_one(const void *context, int64_t index, team crew) {
  const work *w = context;
  const batch_run at = operands_at(w, index);
  const matrix a = matrix_at(w, &at, A), q = matrix_at(w, &at, Q), r = matrix_at(w, &at, R);
  const int64_t k = q.columns;
  if (!k)
    return;
  if (suits_bands(a.rows, a.columns)) {
    qr_in_bands(crew, a, q, r, room_for_factors(w, crew));
    return;
  }
  const householder h = factor_householder(crew, columns_of(a, 0, k), room_for_factors(w, crew));
  write_q(crew, &h, q);
  write_r(&h, columns_of(r, 0, k));
  product rest = {transposed(q), columns_of(a, k, a.columns), columns_of(r, k, a.columns),
                  .alpha = 1};
  run_tasks(crew, pc_divide_up(a.columns - k, WIDE_SLICE), multiply_slice, &rest);
}

// What the systems of a group share.
typedef struct {
  const work *w;
  int64_t group, status;
  householder h;
} fitter;

typedef struct {
  const householder *h;
  matrix b, x;
} equations;

static void fit_slice(void *context, int64_t index, void *scratch) {
  const equations *e = context;
  const int64_t start = index * MOST_SIDES, stop = pc_min(start + MOST_SIDES, e->b.columns);
  matrix sides = padded_columns((char *)scratch + HOUSEHOLDER_SCRATCH, e->b.rows, stop - start);
  real scales[MOST_SIDES];
  load_scaled(sides, scales, columns_of(e->b, start, stop));
  const triangle r = {e->h->r, .upper = true};
  const matrix top = block_of(sides, 0, 0, e->x.rows, sides.columns);
  if (e->b.columns <= FEW_SIDES) {
    reflect_in_turn(e->h, sides);
    for (int64_t j = 0; j < top.columns; j++)
      solve_vector(r, columns_of(top, j, j + 1), scratch);
  } else {
    reflect_in_blocks(e->h, sides, scratch);
    solve_columns(r, top, scratch);
  }
  unscale_solution(e->h, top, scales);
  copy_matrix(columns_of(e->x, start, stop), top);
}

static void fit_short_slice(void *context, int64_t index, void *scratch) {
  const equations *e = context;
  const int64_t start = index * WIDE_SLICE, stop = pc_min(start + WIDE_SLICE, e->b.columns);
  const matrix sides = {scratch, e->b.rows, stop - start, spread_step(stop - start), 1};
  memset(scratch, 0, sides.rows * sides.row_step * sizeof(real));
  copy_matrix(sides, columns_of(e->b, start, stop));
  fit_short_columns(e->h, sides);
  copy_matrix(columns_of(e->x, start, stop), block_of(sides, 0, 0, e->x.rows, sides.columns));
}

static void fit_system(const void *context, int64_t member, team crew) {
  const fitter *f = context;
  const batch_run at = operands_at(f->w, f->group * f->w->group_size + member);
  equations e = {&f->h, matrix_at(f->w, &at, B), matrix_at(f->w, &at, X)};
  set_status(f->w, &at, f->status);
  if (!e.x.rows || !e.x.columns)
    return;
  if (f->status)
    fill_matrix(e.x, NAN);
  else if (e.b.rows <= SHORT_COLUMN)
    run_tasks(crew, pc_divide_up(e.x.columns, WIDE_SLICE), fit_short_slice, &e);
  else
    run_tasks(crew, pc_divide_up(e.x.columns, MOST_SIDES), fit_slice, &e);
}

static void factor_and_fit(const void *context, int64_t group, team crew) {
  const work *w = context;
  fitter f = {w, group};
  f.h = factor_householder(crew, matrix_of_group(w, group), room_for_factors(w, crew));
  f.status = first_dependent_column(crew, &f.h);
  spread(w, crew, w->group_size, fit_system, &f);
}

PC_FUNCTION(qr_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, qr_one);
}

PC_FUNCTION(lstsq_blocked, const pc_job *job, const pc_window *window) {
  for_each_group(job, window, factor_and_fit);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const matrix a = matrix_of(job, A, NULL);
  const int64_t factors = job->inputs == 1 && suits_bands(a.rows, a.columns)
                              ? banded_bytes(a.rows, a.columns)
                              : householder_bytes(a.rows, pc_min(a.rows, a.columns));
  need_factors(job, needs, working_bytes(job), factors);
}

PC_KERNELS(DENSE_KERNEL(qr_blocked, prepare), DENSE_KERNEL(lstsq_blocked, prepare));
