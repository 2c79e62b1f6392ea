// alpha * a @ x + beta * y for a batch.
#include "dense/rows_fold.h"
#include "simd/real.h"

enum { MOST_SMALL_LENGTH = 64 };

// The same rows of each matrix of a run, whose rows and vectors are all dense.
PC_INLINE void multiply_small(const folding *f, const batch_run *run, int64_t rows, int64_t length,
                              int period) {
  const int last = f->all.operands - 1;
  const int64_t size = sizeof(real), count = run->count;
  const int64_t a_stride = run->stride[LINES] / size, x_stride = run->stride[WEIGHTS] / size;
  const int64_t y_stride = run->stride[ADDENDS] / size, out_stride = run->stride[last] / size;
  const real alpha = f->alpha, beta = f->beta, *y = f->adds ? (real *)run->data[ADDENDS] : NULL;
  real *out = (real *)run->data[last];
  line_block b = {(real *)run->data[LINES], (real *)run->data[WEIGHTS], .length = length,
                  .line_step = f->all.axes[0].stride[LINES] / size};
  for (int64_t i = 0; i < count; i++, b.data += a_stride, b.weights += x_stride) {
    const real *addends = y ? y + i * y_stride : NULL;
    int64_t row = 0;
    for (; row + REAL_LANES <= rows; row += REAL_LANES) {
      const vreal sums = fold_group(FOLD_DOT, &b, row, REAL_LANES, REAL_LANES);
      REAL(store)(out + row, scale_dots(sums, alpha, y ? addends + row : NULL, beta, REAL_LANES));
    }
    const int64_t rest = rows & (REAL_LANES - 1);
    if (rest) {
      const vreal sums = fold_group(FOLD_DOT, &b, row, rest, period);
      store_head(out + row, scale_dots(sums, alpha, y ? addends + row : NULL, beta, rest), rest);
    }
    out += out_stride;
  }
}

// Gives the driver's bytes without its cost for each matrix.
PC_FUNCTION(gemv_small, const folding *f, const batch_run *run) {
  const int64_t rows = f->all.axes[0].count, order = rows == f->length ? rows : 0;
  if (order == 2)
    multiply_small(f, run, 2, 2, 2);
  else if (order == 3)
    multiply_small(f, run, 3, 3, 4);
  else if (order == 4)
    multiply_small(f, run, 4, 4, 4);
  else if (rows % REAL_LANES <= 2)
    multiply_small(f, run, rows, f->length, 2);
  else
    multiply_small(f, run, rows, f->length, REAL_LANES);
}

static bool is_small(const pc_job *job, const folding *f) {
  const int64_t *strides = f->all.axes[0].stride, size = sizeof(real);
  return job->threads == 1 && f->order == LINES_IN_GROUPS && f->length <= MOST_SMALL_LENGTH &&
         f->step == 1 && f->weight_step == 1 && strides[job->inputs] == size &&
         (!f->adds || strides[ADDENDS] == size);
}

// Moves the batch to the window's first row, and returns the rows as one more axis.
static batch_run open_rows(batch *matrices, const pc_job *job, const pc_window *window) {
  const dense_params *params = job->params;
  const int axis = params->batch_axes, last = job->inputs;
  batch_run rows = {window->stop[axis] - window->start[axis]};
  rows.stride[LINES] = job->in[LINES]->stride[job->in[LINES]->ndim - 2];
  rows.stride[last] = job->out[0]->stride[axis];
  if (last > ADDENDS)
    rows.stride[ADDENDS] =
        addend_in(job->in[ADDENDS], params->axes[ADDENDS], NULL, 1, rows.count).column_step *
        (int64_t)sizeof(real);
  for (int k = 0; k <= last; k++) {
    const int64_t first_row = k == last && !axis ? job->out[0]->first_row : 0;
    matrices->axes[0].data[k] += (window->start[axis] - first_row) * rows.stride[k];
    rows.data[k] = matrices->axes[0].data[k];
  }
  return rows;
}

PC_FUNCTION(gemv, const pc_job *job, const pc_window *window) {
  const dense_params *params = job->params;
  const matrix a = matrix_of(job, LINES, NULL);
  const bool across = a.column_step != 1 && a.row_step == 1 && a.rows > 1;
  folding f = {.kind = FOLD_DOT,
               .order = across ? LINES_ACROSS : order_along(FOLD_DOT, a.rows, a.columns),
               .length = a.columns,
               .step = a.column_step,
               .weight_step = matrix_of(job, WEIGHTS, NULL).row_step,
               .adds = job->inputs > ADDENDS && params->beta != 0,
               .alpha = params->alpha,
               .beta = params->beta};
  batch matrices;
  open_batch(&matrices, job, window);
  f.all.axes[0] = open_rows(&matrices, job, window);
  f.all.operands = matrices.operands;
  if (is_small(job, &f)) {
    BATCH_RUNS (run, &matrices, 0, matrices.count)
      gemv_small(&f, &run);
    return;
  }
  f.all.count = f.all.axes[0].count * matrices.count;
  f.all.depth = matrices.depth + 1;
  memcpy(f.all.axes + 1, matrices.axes, matrices.depth * sizeof(batch_run));
  fold_lines(job, &f);
}

PC_KERNELS(DENSE_KERNEL(gemv, prepare_folding));
