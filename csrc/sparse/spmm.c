// alpha * a @ x + beta * y on CSR, for several columns.
#include "simd/real.h"
#include "sparse/csr.h"
#include "sparse/shares.h"
#include "sparse/sides.h"

enum { X = 3, Y };
enum { ENTRIES_AHEAD = 24, FETCHED_BYTES = 256 };

typedef struct {
  const pc_job *job;
  const pc_window *window;
  shares rows;
} product;

typedef struct {
  real *out;
  const real *y;
  scaling by;
} result_row;

PC_INLINE void store_result(const void *context, vreal sums, int64_t at, int64_t count, int parts) {
  const result_row *row = context;
  store_up_to(row->out + at, scaled(row->by, sums, row->y + at, count, parts), count);
}

PC_INLINE void multiply_rows(const product *p, int64_t start, int64_t stop, int parts) {
  const pc_job *job = p->job;
  const csr m = csr_of(job);
  const int64_t first = p->window->start[1] * parts, width = p->window->stop[1] * parts - first;
  const char *x = job->in[X]->data + first * sizeof(real);
  const int64_t stride = job->in[X]->stride[0], last = m.pointers[m.rows] - 1;
  const int64_t fetched = pc_min(width * sizeof(real), FETCHED_BYTES);
  const real sign = sign_of(job);
  result_row result = {.by = scaling_of(job)};
  for (int64_t row = start; row < stop; row++) {
    const int64_t at = m.pointers[row], count = m.pointers[row + 1] - at;
    for (int64_t k = at + ENTRIES_AHEAD; k < pc_min(at + count + ENTRIES_AHEAD, last); k++)
      for (int64_t byte = 0; byte < fetched; byte += 64)
        __builtin_prefetch(x + m.indices[k] * stride + byte);
    result.out = (real *)pc_row(job->out[0], row) + first;
    result.y = result.by.adds ? (const real *)pc_row(job->in[Y], row) + first : result.out;
    multiply_sides((entries){(const real *)m.values + at * parts, m.indices + at, count, 1}, x,
                   stride, width, sign, parts, store_result, &result);
  }
}

PC_FUNCTION(spmm_share, void *context, int64_t task, void *scratch) {
  (void)scratch;
  const product *p = context;
  const int64_t start = share_start(&p->rows, task), stop = share_start(&p->rows, task + 1);
  if (parts_of(p->job) == 1)
    multiply_rows(p, start, stop, 1);
  else
    multiply_rows(p, start, stop, 2);
}

static void spmm(const pc_job *job, const pc_window *window) {
  product p = {
      job, window, {csr_of(job).pointers, 1, 2, window->start[0], window->stop[0], tasks_for(job)}};
  pc_fork(job, p.rows.tasks, spmm_share, &p);
}

PC_KERNELS({"spmm" PC_STRING(PC_TYPE), spmm, NULL, sparse_fields, sizeof(sparse_params)});
