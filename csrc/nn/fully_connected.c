// activation(alpha * x @ weights^T + bias) for a batch, on the GEMM driver.
#include "nn/activate.h"
#include "nn/products.h"

enum { X, FILTERS, BIAS };

typedef struct {
  dense_params dense;
  int64_t has_bias, has_residual; // it never has the latter
  ACTIVATION_MEMBERS;
} parameters;

static void activate_piece(const void *context, matrix piece) {
  if (piece.column_step != 1 || (piece.columns == 1 && piece.row_step == 1))
    piece = transposed(piece);
  for (int64_t row = 0; row < piece.rows; row++)
    activate_row(ACTIVATION_OF((const parameters *)context), element(piece, row, 0),
                 element(piece, row, 0), piece.columns);
}

static product shapes_of(const pc_job *job) {
  const parameters *params = job->params;
  product p = {.a = matrix_of(job, X, NULL),
               .b = transposed(matrix_of(job, FILTERS, NULL)),
               .out = matrix_of(job, job->inputs, NULL),
               .alpha = params->dense.alpha,
               .beta = 1,
               .finish = params->activation ? activate_piece : NULL,
               .context = params};
  if (params->dense.axes[X] == 1)
    p.a = transposed(p.a), p.out = transposed(p.out);
  if (job->inputs > BIAS)
    p.addend = addend_in(job->in[BIAS], 1, NULL, p.out.rows, p.out.columns);
  gemm_choose(&p);
  return p;
}

static bool is_one_row(const pc_job *job, const product *p) {
  return pc_size(job->out[0]) == p->out.columns && p->a.rows == 1 && p->b.row_step == 1;
}

// The driver of gemv reads the weights faster.
static void multiply_row(const pc_job *job, const pc_window *window, const product *whole) {
  product p = *whole;
  p.a.data = (float *)job->in[X]->data, p.b.data = (float *)job->in[FILTERS]->data;
  p.addend.data = job->inputs > BIAS ? (float *)job->in[BIAS]->data : NULL;
  p.out.data = (float *)job->out[0]->data;
  if (window->ndim == 1)
    p.out.data -= job->out[0]->first_row;
  const int64_t first = window->start[window->ndim - 1], size = sizeof(float);
  p = gemm_piece(&p, 0, first, 1, window->stop[window->ndim - 1] - first);

  batch lines;
  lines.count = p.out.columns, lines.operands = job->inputs + 1, lines.depth = 1;
  lines.axes[0] = (batch_run){lines.count,
                              {(char *)p.b.data, (char *)p.a.data, (char *)p.addend.data},
                              {p.b.column_step * size, 0, p.addend.column_step * size}};
  lines.axes[0].data[job->inputs] = (char *)p.out.data;
  lines.axes[0].stride[job->inputs] = p.out.column_step * size;
  fold_lines(job, &(folding){.all = &lines,
                             .kind = FOLD_DOT,
                             .order = order_along(FOLD_DOT, p.a.columns),
                             .length = p.a.columns,
                             .step = 1,
                             .weight_step = p.a.column_step,
                             .adds = p.addend.data,
                             .alpha = p.alpha,
                             .beta = 1});
  if (p.finish)
    p.finish(p.context, p.out);
  pc_finish(job, window, NULL);
}

PC_FUNCTION(fully_connected, const pc_job *job, const pc_window *window) {
  const product p = shapes_of(job);
  if (is_one_row(job, &p))
    multiply_row(job, window, &p);
  else
    gemm_batch(job, window, p);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const product p = shapes_of(job);
  if (is_one_row(job, &p))
    prepare_folding(job, needs);
  gemm_batch_prepare(job, p, needs); // whose task scratch is the larger
}

static void pack(const pc_job *job, void *packed) { gemm_batch_pack(job, shapes_of(job), packed); }

static const pc_field fields[] = {PC_FIELD(dense_params, batch_axes),
                                  PC_FIELD(dense_params, axes),
                                  PC_VARYING_FIELD(dense_params, alpha),
                                  PC_FIELD(parameters, has_bias),
                                  PC_FIELD(parameters, has_residual),
                                  ACTIVATION_FIELDS(parameters),
                                  {0}};

PC_KERNELS({"fully_connected_f32", fully_connected, NULL, fields, sizeof(parameters), prepare,
            pack});
