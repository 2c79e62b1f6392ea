// The int32 or int64 product of two 8-bit matrices, on the 8-bit driver.
//
// Build: VBMI and VNNI
#include "nn/quantized/lowp.h"

enum { A, B, A_ZERO, B_ZERO };

static int64_t top_of(const lowp *p) { return ((const pc_window *)p->context)->start[0]; }

static void fetch_rows(const lowp *p, int64_t group, int64_t row, int64_t rows, int64_t first,
                       int64_t count, uint8_t *to, int64_t step) {
  (void)group;
  for (int64_t r = 0; r < rows; r++)
    copy_run(to + r * step, (const uint8_t *)pc_row(p->a, top_of(p) + row + r) + first, count);
}

PC_FUNCTION(store_sums, const lowp *p, lowp_block b) {
  for (int64_t r = 0; r < b.rows; r++)
    store_results((int32_t *)pc_row(p->job->out[0], top_of(p) + b.row + r) + b.column, &b, r);
}

static void store_wide_sums(const lowp *p, int64_t row, int64_t column, int64_t columns,
                            const int64_t *sums) {
  memcpy((int64_t *)pc_row(p->job->out[0], top_of(p) + row) + column, sums, columns * sizeof *sums);
}

static lowp product_of(const pc_job *job) {
  return (lowp){job,
                job->in[A],
                job->in[B],
                job->in[A_ZERO],
                job->in[B_ZERO],
                .groups = 1,
                .terms = job->in[B]->shape[0],
                .columns = job->in[B]->shape[1],
                .fetch_row = fetch_rows,
                .store = store_sums,
                .store_wide = job->out[0]->dtype == PC_I64 ? store_wide_sums : NULL};
}

PC_FUNCTION(gemmlowp, const pc_job *job, const pc_window *window) {
  lowp p = product_of(job);
  p.rows = window->stop[0] - window->start[0];
  p.first_column = window->start[1], p.stop_column = window->stop[1];
  p.context = window;
  lowp_multiply(&p, job->scratch);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const lowp p = product_of(job);
  lowp_prepare(&p, needs);
}

static void pack(const pc_job *job, void *packed) {
  const lowp p = product_of(job);
  lowp_pack(&p, packed);
}

PC_KERNELS({"gemmlowp", gemmlowp, .prepare = prepare, .pack = pack});
