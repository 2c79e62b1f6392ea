// Sums and extremes along one axis.
//
// Build: 32-byte vectors, no scheduling
#include "dense/reduce/rows.h"
#include "simd/real.h"

typedef enum { SUM, SUM_SQUARES, MEAN, MIN, MAX, ARGMIN, ARGMAX } reduce_op;

static const fold FOLDS[] = {
    [SUM] = FOLD_SUM,   [SUM_SQUARES] = FOLD_SQUARES, [MEAN] = FOLD_SUM,    [MIN] = FOLD_LEAST,
    [MAX] = FOLD_LEAST, [ARGMIN] = FOLD_PLACE,        [ARGMAX] = FOLD_PLACE};

typedef struct {
  int64_t op, axis;
} reduce_params;

static bool is_contiguous(const pc_view *x, int axis) {
  return x->shape[axis] > 1 && x->stride[axis] == sizeof(real);
}

// The axis that the lanes run along. Only a transposed view changes it, so that all other layouts
// round alike.
static int lane_axis(const pc_view *x) {
  int last = x->ndim - 1;
  while (last > 0 && x->shape[last] == 1)
    last--;
  return last > 0 && last == x->ndim - 1 && !is_contiguous(x, last) && is_contiguous(x, last - 1)
             ? last - 1
             : last;
}

// One line for each element of the window, with adjacent lines innermost.
static void open_lines(batch *all, const pc_job *job, const pc_window *window, int axis) {
  pc_view starts = *job->in[0];
  starts.ndim--;
  for (int k = axis; k < starts.ndim; k++)
    starts.shape[k] = starts.shape[k + 1], starts.stride[k] = starts.stride[k + 1];
  const dense_params params = {.batch_axes = starts.ndim};
  const pc_job lines = {&params, .in = {&starts}, .out = {job->out[0]}, .inputs = 1, .outputs = 1};
  open_batch(all, &lines, window);
  if (all->depth > 1 && all->axes[1].stride[LINES] == sizeof(real)) {
    batch_run adjacent = all->axes[1];
    memcpy(adjacent.data, all->axes[0].data, sizeof adjacent.data);
    all->axes[1] = all->axes[0], all->axes[0] = adjacent;
  }
}

PC_FUNCTION(reduce, const pc_job *job, const pc_window *window) {
  const reduce_params *params = job->params;
  const pc_view *x = job->in[0];
  batch lines;
  folding f = {.all = &lines,
               .kind = FOLDS[params->op],
               .length = x->shape[params->axis],
               .step = x->stride[params->axis] / (int64_t)sizeof(real),
               .greatest = params->op == MAX || params->op == ARGMAX,
               .mean = params->op == MEAN};
  f.order = lane_axis(x) == params->axis ? order_along(f.kind, f.length) : LINES_ACROSS;
  open_lines(&lines, job, window, params->axis);
  fold_lines(job, &f);
}

static const pc_field FIELDS[] = {PC_FIELD(reduce_params, op), PC_FIELD(reduce_params, axis), {0}};

PC_KERNELS({"reduce" PC_STRING(PC_TYPE), reduce, NULL, FIELDS, sizeof(reduce_params),
            prepare_folding});
