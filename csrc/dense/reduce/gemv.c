// alpha * a @ x + beta * y for a batch.
//
// Build: 32-byte vectors, no scheduling
#include "dense/reduce/rows_fold.h"
#include "simd/real.h"

enum { MOST_SMALL_LENGTH = 64 };

// The same rows of evenly spaced matrices. The rows and all vectors are dense.
typedef struct {
  line_block block; // the first matrix and its x
  const real *y;    // or NULL
  real *out;
  int64_t count, a_stride, x_stride, y_stride, out_stride;
  real alpha, beta;
} small_products;

PC_INLINE void advance(small_products *p, int64_t count) {
  p->block.data += count * p->a_stride, p->block.weights += count * p->x_stride;
  p->y = p->y ? p->y + count * p->y_stride : NULL;
  p->out += count * p->out_stride, p->count -= count;
}

PC_INLINE void write_dots(const small_products *p, vreal sums, int64_t row, int64_t count) {
  const real *addends = p->y ? p->y + row : NULL;
  store_head(p->out + row, scale_dots(sums, p->alpha, addends, p->beta, count), count);
}

PC_INLINE void multiply_each(small_products p, int period) {
  const int64_t rows = p.block.count, rest = rows & (REAL_LANES - 1);
  for (; p.count; advance(&p, 1)) {
    prefetch_ahead(p.block.weights, 1);
    for (int64_t row = 0; row < rows - rest; row += REAL_LANES)
      write_dots(&p, fold_group(FOLD_DOT, &p.block, row, REAL_LANES, REAL_LANES), row, REAL_LANES);
    if (rest)
      write_dots(&p, fold_group(FOLD_DOT, &p.block, rows - rest, rest, period), rows - rest, rest);
  }
}

// Multiplies one matrix in each quad (16 bytes) of a vector. Loads reach into the next matrix and
// the next x, so the last matrices are left to the caller.
PC_INLINE void multiply_quads(small_products *p, int order, bool adds) {
  const int64_t size = order * order, count = (p->count - 1) / QUADS * QUADS;
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i += QUADS) {
    const real *a = p->block.data + i * size;
    const companions with = {.weights = load_quads(p->block.weights + i * order, order)};
    prefetch_ahead(a, QUADS * size);
    vreal sums = fold_short_lines(FOLD_DOT, a, order, order, size, with);
    if (!adds)
      sums = scale_dots(sums, p->alpha, NULL, 0, order);
    for (int k = 0; k < QUADS; k++, sums = upper_quad(sums))
      store_head(p->out + (i + k) * order,
                 adds ? scale_dots(sums, p->alpha, p->y + (i + k) * p->y_stride, p->beta, order)
                      : sums,
                 order);
  }
  advance(p, count);
}

// Contiguous square matrices, whose offsets are all constants.
PC_INLINE void multiply_squares(small_products p, int order) {
  p.block.count = p.block.length = p.block.line_step = p.out_stride = order;
  p.a_stride = order * order;
  if (order <= QUAD_LANES && p.x_stride == order) {
    if (p.y)
      multiply_quads(&p, order, true);
    else
      multiply_quads(&p, order, false);
  }
  multiply_each(p, order % REAL_LANES <= 2 ? 2 : order % REAL_LANES <= 4 ? 4 : 8);
}

// Gives the same results as the driver in rows.c, without its overhead for each matrix.
PC_FUNCTION(gemv_small, const small_products *p) {
  const int64_t n = p->block.length;
  const bool squares =
      p->block.count == n && p->block.line_step == n && p->a_stride == n * n && p->out_stride == n;
  switch (squares ? n : 0) {
  case 2:
    return multiply_squares(*p, 2);
  case 3:
    return multiply_squares(*p, 3);
  case 4:
    return multiply_squares(*p, 4);
  case 5:
    return multiply_squares(*p, 5);
  case 6:
    return multiply_squares(*p, 6);
  case 7:
    return multiply_squares(*p, 7);
  case 8:
    return multiply_squares(*p, 8);
  }
  if (p->block.count % REAL_LANES <= 2)
    multiply_each(*p, 2);
  else
    multiply_each(*p, REAL_LANES);
}

static small_products small_products_of(const folding *f, const batch_run *run) {
  const batch_run *rows = &f->all->axes[0];
  const int last = f->all->operands - 1;
  return (small_products){{(real *)run->data[LINES], (real *)run->data[WEIGHTS], rows->count,
                           f->length, step_of(rows, LINES)},
                          f->adds ? (real *)run->data[ADDENDS] : NULL,
                          (real *)run->data[last],
                          run->count,
                          step_of(run, LINES),
                          step_of(run, WEIGHTS),
                          step_of(run, ADDENDS),
                          step_of(run, last),
                          f->alpha,
                          f->beta};
}

static bool is_small(const pc_job *job, const folding *f) {
  const int64_t *strides = f->all->axes[0].stride, size = sizeof(real);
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
  batch matrices, lines;
  folding f = {.all = &lines,
               .kind = FOLD_DOT,
               .order = across ? LINES_ACROSS : order_along(FOLD_DOT, a.columns),
               .length = a.columns,
               .step = a.column_step,
               .weight_step = matrix_of(job, WEIGHTS, NULL).row_step,
               .adds = job->inputs > ADDENDS && params->beta != 0,
               .alpha = params->alpha,
               .beta = params->beta};
  open_batch(&matrices, job, window);
  lines.axes[0] = open_rows(&matrices, job, window);
  lines.operands = matrices.operands;
  if (is_small(job, &f)) {
    BATCH_RUNS (run, &matrices, 0, matrices.count) {
      const small_products p = small_products_of(&f, &run);
      gemv_small(&p);
    }
    return;
  }
  lines.count = lines.axes[0].count * matrices.count;
  lines.depth = matrices.depth + 1;
  memcpy(lines.axes + 1, matrices.axes, matrices.depth * sizeof(batch_run));
  fold_lines(job, &f);
}

PC_KERNELS(DENSE_KERNEL(gemv, prepare_folding));
