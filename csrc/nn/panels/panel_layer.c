// A fully connected layer whose rows all share the weights, which are panels or become them.
#include "nn/panels/panels.h"

enum { X, FILTERS, SCALES };

// Every axis of x but the last is a batch axis. With `transpose`, plain weights are (in, out).
typedef struct {
  dense_params dense;
  int64_t shares_weights, has_scales, has_bias, has_residual;
  ACTIVATION_MEMBERS;
} parameters;

static matrix plain_weights(const pc_job *job) {
  const matrix given = matrix_in(job->in[FILTERS], 2, job->in[FILTERS]->data);
  return ((const dense_params *)job->params)->transpose ? given : transposed(given);
}

static void pack(const pc_job *job, void *packed) { store_panels(packed, plain_weights(job)); }

PC_FUNCTION(pack_share, void *context, int64_t index, void *scratch) {
  (void)scratch;
  const pc_job *job = context;
  const matrix all = plain_weights(job);
  const int64_t count = pc_divide_up(all.columns, PANEL_WIDTH);
  const int64_t left = pc_share(count, index, job->threads) * PANEL_WIDTH;
  const int64_t right = pc_min(pc_share(count, index + 1, job->threads) * PANEL_WIDTH, all.columns);
  store_panels((float *)job->scratch + left * all.rows,
               block_of(all, 0, left, all.rows, right - left));
}

static void prepare(const pc_job *job, pc_needs *needs) {
  if (job->in[FILTERS]->ndim > 2)
    return;
  const matrix weights = plain_weights(job);
  *(job->in[FILTERS]->constant ? &needs->packed : &needs->scratch) =
      weights.rows * pc_round_up(weights.columns, PANEL_WIDTH) * sizeof(float);
  needs->packing = ((const dense_params *)job->params)->transpose;
}

static const float *panels_of(const pc_job *job) {
  if (job->in[FILTERS]->ndim > 2)
    return (const float *)job->in[FILTERS]->data;
  if (job->packed)
    return job->packed;
  pc_fork(job, job->threads, pack_share, (void *)job);
  return job->scratch;
}

static float_rows rows_in(const pc_job *job, const batch_run *run, int k) {
  const pc_view *view = operand_of(job, k);
  return (float_rows){(float *)run->data[k] - (view->ndim == 1 ? view->first_row : 0),
                      run->stride[k] / (int64_t)sizeof(float)};
}

PC_FUNCTION(fully_connected_panels, const pc_job *job, const pc_window *window) {
  const parameters *params = job->params;
  const int last = window->ndim - 1;
  panel_product p = {
      .depth = job->in[X]->shape[last],
      .panels = panels_of(job),
      .scales = params->has_scales ? (const float *)job->in[SCALES]->data : NULL,
      .bias = params->has_bias ? (const float *)job->in[SCALES + params->has_scales]->data : NULL,
      .alpha = params->dense.alpha,
      .function = ACTIVATION_OF(params)};
  batch rows;
  open_batch(&rows, job, window);
  BATCH_RUNS (run, &rows, 0, rows.count) {
    p.x = rows_in(job, &run, X), p.out = rows_in(job, &run, job->inputs);
    if (params->has_residual)
      p.residual = rows_in(job, &run, job->inputs - 1);
    panel_product piece = panels_piece(&p, 0, window->start[last], run.count,
                                       window->stop[last] - window->start[last]);
    piece.ending = (gemm_ending){job->ending ? job : NULL, run_index};
    panels_parallel(job, &piece);
  }
}

static const pc_field fields[] = {
    PC_FIELD(dense_params, batch_axes),   PC_FIELD(dense_params, axes),
    PC_FIELD(dense_params, transpose),    PC_VARYING_FIELD(dense_params, alpha),
    PC_FIELD(parameters, shares_weights), PC_FIELD(parameters, has_scales),
    PC_FIELD(parameters, has_bias),       PC_FIELD(parameters, has_residual),
    ACTIVATION_FIELDS(parameters),        {0}};

PC_KERNELS({"fully_connected_panels_f32", fully_connected_panels, NULL, fields, sizeof(parameters),
            prepare, pack});
