// alpha * a @ b + beta * c for a batch, on the GEMM driver. With `transpose`, a is transposed.
//
// Build: no scheduling
#include "dense/gemm/gemm_batch.h"
#include "simd/real.h"

enum { A, B, C };

typedef struct {
  const pc_job *job;
  batch all;
  product whole;                      // without data
  int64_t row, column, rows, columns; // of the window
  int64_t tasks;
} work;

static bool has_addend(const work *w) { return w->job->inputs > C && w->whole.beta != 0; }

static product shapes_of(const pc_job *job) {
  const dense_params *params = job->params;
  product p = {matrix_of(job, A, NULL), matrix_of(job, B, NULL), matrix_of(job, job->inputs, NULL),
               .alpha = params->alpha, .beta = params->beta};
  if (params->transpose)
    p.a = transposed(p.a);
  if (job->inputs > C)
    p.addend = addend_in(job->in[C], params->axes[C], NULL, p.out.rows, p.out.columns);
  gemm_choose(&p);
  return p;
}

// Matrix i of a run that starts at matrix `first` of the window.
static product product_at(const work *w, const batch_run *run, int64_t first, int64_t i) {
  const pc_job *job = w->job;
  product p = w->whole;
  p.a.data = (real *)run_data(run, A, i);
  p.b.data = (real *)run_data(run, B, i);
  p.addend.data = has_addend(w) ? (real *)run_data(run, C, i) : NULL;
  p.out.data = (real *)run_data(run, job->inputs, i);
  if (job->packed) // a constant is dense, so its offset tells which of its matrices this is
    p.packed = (const real *)job->packed + (p.b.data - (real *)job->in[B]->data) /
                                               (p.b.rows * p.b.columns) * gemm_packed_size(p.b);
  p = gemm_piece(&p, w->row, w->column, w->rows, w->columns);
  p.ending = (gemm_ending){job->ending ? job : NULL, (first + i) * w->rows};
  return p;
}

static void multiply_share(void *context, int64_t index, void *scratch) {
  const work *w = context;
  BATCH_RUNS (run, &w->all, pc_share(w->all.count, index, w->tasks),
              pc_share(w->all.count, index + 1, w->tasks))
    for (int64_t i = 0; i < run.count; i++) {
      const product p = product_at(w, &run, run_index, i);
      gemm_serial(&p, scratch);
    }
}

// Matrices that share b and lie one under the other are one tall product.
static bool is_stack(const work *w, const batch_run *run) {
  const int64_t rows = w->whole.a.rows * sizeof(real);
  return !run->stride[B] && w->whole.method == GEMM_TILES && w->rows == w->whole.a.rows &&
         run->stride[A] == rows * w->whole.a.row_step &&
         run->stride[w->job->inputs] == rows * w->whole.out.row_step &&
         (!has_addend(w) || run->stride[C] == rows * w->whole.addend.row_step);
}

void gemm_batch(const pc_job *job, const pc_window *window, product whole) {
  work w;
  w.job = job, w.whole = whole;
  const int last = window->ndim - 1;
  const bool is_row = ((const dense_params *)job->params)->batch_axes == last;
  w.row = is_row ? 0 : window->start[last - 1], w.column = window->start[last];
  w.rows = is_row ? 1 : window->stop[last - 1] - w.row, w.columns = window->stop[last] - w.column;
  open_batch(&w.all, job, window);
  const bool stacks = is_stack(&w, &w.all.axes[0]);
  const int64_t products = stacks ? w.all.count / w.all.axes[0].count : w.all.count;
  if (products >= 4 * job->threads || (products > 1 && products % job->threads == 0 && !stacks)) {
    w.tasks = job->threads > 1 ? pc_min(w.all.count, 8 * job->threads) : 1;
    pc_fork(job, w.tasks, multiply_share, &w);
    return;
  }
  BATCH_RUNS (run, &w.all, 0, w.all.count)
    for (int64_t i = 0; i < run.count; i += stacks ? run.count : 1) {
      product p = product_at(&w, &run, run_index, i);
      if (stacks)
        p.a.rows = p.out.rows = p.addend.rows = p.a.rows * run.count;
      gemm_parallel(job, &p);
    }
}

void gemm_batch_prepare(const pc_job *job, product p, pc_needs *needs) {
  needs->task_scratch = GEMM_SCRATCH;
  if (job->in[B]->constant && p.method == GEMM_TILES && pc_size(job->in[B]))
    needs->packed =
        pc_size(job->in[B]) / (p.b.rows * p.b.columns) * gemm_packed_size(p.b) * sizeof(real);
  else
    needs->scratch = pc_max(needs->scratch, gemm_shared_scratch(&p));
}

void gemm_batch_pack(const pc_job *job, product whole, real *packed) {
  matrix b = whole.b;
  b.data = (real *)job->in[B]->data;
  const int64_t size = b.rows * b.columns;
  for (int64_t i = 0; i < pc_size(job->in[B]) / size; i++, b.data += size)
    gemm_pack(packed + i * gemm_packed_size(b), b);
}

PC_FUNCTION(gemm, const pc_job *job, const pc_window *window) {
  gemm_batch(job, window, shapes_of(job));
}

static void prepare(const pc_job *job, pc_needs *needs) {
  gemm_batch_prepare(job, shapes_of(job), needs);
}

static void pack(const pc_job *job, void *packed) { gemm_batch_pack(job, shapes_of(job), packed); }

PC_KERNELS(DENSE_KERNEL(gemm, prepare, pack));
