// The product of 8-bit rows and weights as float32, with a bias, a residual and an activation.
//
// Build: VBMI and VNNI
#include "nn/activate.h"
#include "nn/quantized/lowp.h"

enum { X, WEIGHTS, X_SCALE, X_ZERO, W_SCALE, W_ZERO, BIAS };

typedef struct {
  int64_t transposed, has_bias, has_residual;
  ACTIVATION_MEMBERS;
} parameters;

// A row of the window, which counts them through all its leading axes.
static char *row_of(const lowp *p, const pc_view *view, int64_t row) {
  const pc_window *window = p->context;
  if (window->ndim == 1)
    return pc_row(view, 0);
  int64_t offset = 0;
  for (int axis = window->ndim - 2; axis > 0; axis--) {
    const int64_t length = window->stop[axis] - window->start[axis];
    offset += (window->start[axis] + row % length) * view->stride[axis];
    row /= length;
  }
  return (char *)pc_row(view, window->start[0] + row) + offset;
}

static void fetch_rows(const lowp *p, int64_t group, int64_t row, int64_t rows, int64_t first,
                       int64_t count, uint8_t *to, int64_t step) {
  (void)group;
  for (int64_t r = 0; r < rows; r++)
    copy_run(to + r * step, row_of(p, p->a, row + r) + first, count);
}

static void fetch_weights(const lowp *p, int64_t group, int64_t column, int64_t columns,
                          int64_t first, int64_t count, uint8_t *to, int64_t step) {
  (void)group;
  for (int64_t j = 0; j < columns; j++)
    copy_run(to + j * step, (const uint8_t *)pc_row(p->b, column + j) + first, count);
}

// Where the floats of a run of one row come from and go to. Either addend may be NULL.
typedef struct {
  const float *w_scales, *bias, *residual;
  float *to;
  vf32 x_scale, scale; // the second serves all columns if `w_scales` is NULL
} run;

PC_INLINE run run_at(const lowp *p, int64_t row, int64_t column) {
  const pc_job *job = p->job;
  const parameters *params = job->params;
  const float x_scale = *(const float *)job->in[X_SCALE]->data,
              *w_scales = entry_of(job->in[W_SCALE], column);
  const pc_view *residual = params->has_residual ? job->in[job->inputs - 1] : NULL;
  return (run){job->in[W_SCALE]->ndim ? w_scales : NULL,
               params->has_bias ? entry_of(job->in[BIAS], column) : NULL,
               residual ? (const float *)row_of(p, residual, row) + column : NULL,
               (float *)row_of(p, job->out[0], row) + column,
               f32_splat(x_scale),
               f32_splat(x_scale * *w_scales)};
}

PC_INLINE vf32 floats_at(const float *from, int64_t count) {
  return f32_from_bits(load_lanes(from, 4, count));
}

PC_INLINE void finish_lanes(const run *r, vf32 sums, int64_t j, int64_t count) {
  vf32 y = f32_mul(sums,
                   r->w_scales ? f32_mul(r->x_scale, floats_at(r->w_scales + j, count)) : r->scale);
  if (r->bias)
    y = f32_add(y, floats_at(r->bias + j, count));
  if (r->residual)
    y = f32_add(y, floats_at(r->residual + j, count));
  store_some(r->to + j, f32_bits(y), 4 * count);
}

static void activate_run(const lowp *p, float *values, int64_t count) {
  const parameters *params = p->job->params;
  if (params->activation)
    activate_row(ACTIVATION_OF(params), values, values, count);
}

PC_FUNCTION(store_floats, const lowp *p, lowp_block b) {
  for (int64_t row = 0; row < b.rows; row++) {
    const run r = run_at(p, b.row + row, b.column);
    int64_t j = 0;
    for (; j + F32_LANES <= b.columns; j += F32_LANES)
      finish_lanes(&r, f32_from_i32(results_at(&b, row, j)), j, F32_LANES);
    if (j < b.columns)
      finish_lanes(&r, f32_from_i32(results_at(&b, row, j)), j, b.columns - j);
    activate_run(p, r.to, b.columns);
  }
}

static void store_wide_floats(const lowp *p, int64_t row, int64_t column, int64_t columns,
                              const int64_t *sums) {
  const run r = run_at(p, row, column);
  for (int64_t j = 0; j < columns; j += F32_LANES)
    finish_lanes(&r, f32_from_wide(sums + j, columns - j), j, columns - j);
  activate_run(p, r.to, columns);
}

// `lines` is room for a view of the weights whose rows are contiguous.
static lowp product_of(const pc_job *job, pc_view *lines) {
  const pc_view *weights = job->in[WEIGHTS];
  const bool transposed = ((const parameters *)job->params)->transposed;
  const int64_t columns = weights->shape[transposed], terms = weights->shape[!transposed];
  const int along = weights->stride[1] == 1;
  const bool has_rows = along != transposed; // each line holds the terms of one output
  *lines = *weights;
  lines->stride[0] = weights->stride[!along];
  return (lowp){job,
                job->in[X],
                lines,
                job->in[X_ZERO],
                job->in[W_ZERO],
                .groups = 1,
                .terms = terms,
                .columns = columns,
                .fetch_row = fetch_rows,
                .fetch_column = has_rows ? fetch_weights : NULL,
                .store = store_floats,
                .store_wide = terms > INT32_TERMS ? store_wide_floats : NULL};
}

PC_FUNCTION(quantized_fully_connected, const pc_job *job, const pc_window *window) {
  pc_view lines;
  lowp p = product_of(job, &lines);
  const int last = window->ndim - 1;
  p.rows = 1;
  for (int axis = 0; axis < last; axis++)
    p.rows *= window->stop[axis] - window->start[axis];
  p.first_column = window->start[last], p.stop_column = window->stop[last];
  p.context = window;
  lowp_multiply(&p, job->scratch);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  pc_view lines;
  const lowp p = product_of(job, &lines);
  lowp_prepare(&p, needs);
  needs->packing = ((const parameters *)job->params)->transposed;
}

static void pack(const pc_job *job, void *packed) {
  pc_view lines;
  const lowp p = product_of(job, &lines);
  lowp_pack(&p, packed);
}

static const pc_field fields[] = {PC_FIELD(parameters, transposed),
                                  PC_FIELD(parameters, has_bias),
                                  PC_FIELD(parameters, has_residual),
                                  ACTIVATION_FIELDS(parameters),
                                  {0}};

PC_KERNELS({"quantized_fully_connected", quantized_fully_connected, NULL, fields,
            sizeof(parameters), prepare, pack});
