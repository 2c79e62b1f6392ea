// Walking the batch axes of a dense kernel's window, with broadcasting.
#pragma once

#include "kernel.h"

enum { DENSE_OPERANDS = 6 };

typedef struct {
  int64_t batch_axes;           // of the first output
  int64_t axes[DENSE_OPERANDS]; // of each input and then each output: those that are not the batch
  int64_t upper, transpose, unit, right;
  double alpha, beta;
} dense_params;

#define DENSE_FIELDS                                                                               \
  (const pc_field[]) {                                                                             \
    PC_FIELD(dense_params, batch_axes), PC_FIELD(dense_params, axes),                              \
        PC_FIELD(dense_params, upper), PC_FIELD(dense_params, transpose),                          \
        PC_FIELD(dense_params, unit), PC_FIELD(dense_params, right),                               \
        PC_VARYING_FIELD(dense_params, alpha), PC_VARYING_FIELD(dense_params, beta), {0}           \
  }

// An entry of PC_KERNELS, named for the function and the type. `prepare` and `pack` may follow.
#define DENSE_KERNEL(name, ...)                                                                    \
  {#name PC_STRING(PC_TYPE), name, NULL, DENSE_FIELDS, sizeof(dense_params), __VA_ARGS__}

PC_INLINE const pc_view *operand_of(const pc_job *job, int k) {
  return k < job->inputs ? job->in[k] : job->out[k - job->inputs];
}

// Evenly spaced matrices. An operand that is broadcast has the stride 0.
typedef struct {
  int64_t count;
  char *data[DENSE_OPERANDS];
  int64_t stride[DENSE_OPERANDS];
} batch_run;

typedef struct {
  int64_t count; // of matrices
  int operands, depth;
  batch_run axes[PC_MAX_DIMS]; // innermost first; only the first has data
} batch;

static inline void open_batch(batch *all, const pc_job *job, const pc_window *window) {
  const dense_params *params = job->params;
  all->count = all->depth = 1;
  all->operands = job->inputs + job->outputs;
  all->axes[0] = (batch_run){1};
  for (int k = 0; k < all->operands; k++)
    all->axes[0].data[k] = operand_of(job, k)->data;
  for (int axis = params->batch_axes - 1; axis >= 0; axis--) {
    batch_run *inner = &all->axes[all->depth - 1],
              next = {window->stop[axis] - window->start[axis]};
    bool continues = true;
    for (int k = 0; k < all->operands; k++) {
      const pc_view *view = operand_of(job, k);
      const int own = axis - (params->batch_axes - (view->ndim - params->axes[k]));
      if (own >= 0 && view->shape[own] != 1) {
        next.stride[k] = view->stride[own];
        all->axes[0].data[k] +=
            (window->start[axis] - (own ? 0 : view->first_row)) * next.stride[k];
      }
      if (inner->count == 1)
        inner->stride[k] = next.stride[k];
      continues &= next.stride[k] == inner->stride[k] * inner->count;
    }
    all->count *= next.count;
    if (continues || next.count == 1)
      inner->count *= next.count;
    else
      all->axes[all->depth++] = next;
  }
}

// The longest run that starts at matrix `index`, and ends by matrix `stop`.
static inline batch_run run_at(const batch *all, int64_t index, int64_t stop) {
  batch_run run = all->axes[0];
  run.count = pc_min(stop - index, run.count - index % run.count);
  for (int d = 0; d < all->depth && index; index /= all->axes[d++].count)
    for (int k = 0; k < all->operands; k++)
      run.data[k] += index % all->axes[d].count * all->axes[d].stride[k];
  return run;
}

// Walks `run` over the matrices from `start` to `stop`.
#define BATCH_RUNS(run, all, start, stop)                                                          \
  for (int64_t run##_index = (start), run##_once = 1; run##_index < (stop); run##_once = 1)        \
    for (const batch_run run = run_at(all, run##_index, stop); run##_once;                         \
         run##_once = 0, run##_index += run.count)

PC_INLINE char *run_data(const batch_run *run, int k, int64_t i) {
  return run->data[k] + i * run->stride[k];
}
