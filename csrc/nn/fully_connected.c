// activation(alpha * x @ weights^T + bias) for a batch, on the GEMM driver.
#include "nn/activate.h"
#include "nn/products.h"

enum { X, WEIGHTS, BIAS };

typedef struct {
  dense_params dense;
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
               .b = transposed(matrix_of(job, WEIGHTS, NULL)),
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

PC_FUNCTION(fully_connected, const pc_job *job, const pc_window *window) {
  gemm_batch(job, window, shapes_of(job));
}

static void prepare(const pc_job *job, pc_needs *needs) {
  gemm_batch_prepare(job, shapes_of(job), needs);
}

static void pack(const pc_job *job, void *packed) { gemm_batch_pack(job, shapes_of(job), packed); }

static const pc_field fields[] = {PC_FIELD(dense_params, batch_axes),
                                  PC_FIELD(dense_params, axes),
                                  PC_FIELD(dense_params, alpha),
                                  ACTIVATION_FIELDS(parameters),
                                  {0}};

PC_KERNELS({"fully_connected_f32", fully_connected, NULL, fields, sizeof(parameters), prepare,
            pack});
