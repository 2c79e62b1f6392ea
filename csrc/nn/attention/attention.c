// softmax(scale·q·kᵀ, masked)·v: shares out heads and groups of queries, and chooses the method.
#include "nn/attention/attention.h"
#include "dense/gemm/gemm_micro.h"

static const pc_field fields[] = {PC_FIELD(attention_params, query_axis),
                                  PC_FIELD(attention_params, diagonal),
                                  PC_FIELD(attention_params, clears),
                                  PC_FIELD(attention_params, hides_where),
                                  PC_VARYING_FIELD(attention_params, fills),
                                  PC_VARYING_FIELD(attention_params, scale),
                                  {0}};

enum {
  FIRST_MASK = 3,
  GROUP_BYTES = 160 << 10, // of a group's queries and sums, which stay in the level 2 cache
  TASKS_PER_THREAD = 3,
};

typedef struct {
  const pc_job *job;
  const pc_window *window;
  int along; // the output's axis whose entries share keys and values
  int64_t groups, granule;
  bool is_few;
} sharing;

// An input's axis that follows this one of the output, or a negative number.
static int own_axis(const pc_job *job, const pc_view *view, int axis) {
  const int query_axis = ((const attention_params *)job->params)->query_axis;
  const int ndim = job->out[0]->ndim;
  return (axis == query_axis ? ndim - 2 : axis - (axis > query_axis)) - (ndim - view->ndim);
}

static int64_t step_along(const pc_view *view, int axis) {
  return axis >= 0 && view->shape[axis] != 1 ? view->stride[axis] : 0;
}

// Heads that have one query each and share their keys count as the queries of one head.
static int axis_of_queries(const pc_job *job) {
  const attention_params *p = job->params;
  const pc_view *k = job->in[1], *v = job->in[2], *out = job->out[0];
  if (out->shape[p->query_axis] > 1 || p->diagonal < k->shape[k->ndim - 2] - 1)
    return p->query_axis;
  for (int axis = out->ndim - 2; axis >= 0; axis--) {
    const int of_k = own_axis(job, k, axis), of_v = own_axis(job, v, axis);
    if (out->shape[axis] > 1 && (of_k < 0 || k->shape[of_k] == 1) &&
        (of_v < 0 || v->shape[of_v] == 1))
      return axis;
  }
  return p->query_axis;
}

static int64_t width_of(const pc_view *view) { return view->shape[view->ndim - 1]; }

static int64_t most_in_group(const pc_job *job) {
  const int64_t bytes = (width_of(job->in[0]) + width_of(job->in[2]) + 1) * sizeof(float);
  return pc_min(pc_round_up(GROUP_BYTES / bytes + 1, PANEL),
                pc_round_up(job->out[0]->shape[axis_of_queries(job)] + 1, PANEL));
}

// An input's rows from this place in the output on. Keys and values have rows of their own.
static spaced_rows rows_from(const sharing *by, int input, const int64_t *place) {
  const pc_view *view = by->job->in[input];
  const bool by_key = input == 1 || input == 2;
  spaced_rows rows = {
      view->data - (view->ndim ? view->first_row * view->stride[0] : 0),
      step_along(view, by_key ? view->ndim - 2 : own_axis(by->job, view, by->along))};
  for (int axis = 0; axis < by->window->ndim - 1; axis++) {
    const int own = own_axis(by->job, view, axis);
    if (!by_key || own != view->ndim - 2)
      rows.data += place[axis] * step_along(view, own);
  }
  return rows;
}

static void attend_group(void *context, int64_t index, void *scratch) {
  const sharing *by = context;
  const pc_job *job = by->job;
  const pc_window *window = by->window;
  const pc_view *k = job->in[1], *out = job->out[0];
  const attention_params *p = job->params;
  // Under a causal mask the last queries take longest, so they go first.
  const int64_t group = by->groups - 1 - index % by->groups;
  const int64_t count = window->stop[by->along] - window->start[by->along];
  const int64_t granules = pc_divide_up(count, by->granule);
  const int64_t first = pc_share(granules, group, by->groups) * by->granule;
  int64_t place[PC_MAX_DIMS] = {0};
  index /= by->groups;
  for (int axis = window->ndim - 2; axis >= 0; axis--) {
    const int64_t length = axis == by->along ? 1 : window->stop[axis] - window->start[axis];
    place[axis] = window->start[axis] + (axis == by->along ? first : index % length);
    index /= length;
  }
  attention_head head = {
      p,
      rows_from(by, 0, place),
      rows_from(by, 1, place),
      rows_from(by, 2, place),
      {pc_row(out, place[0]), out->stride[by->along]},
      .mask_count = job->inputs - FIRST_MASK,
      .queries = pc_min(pc_share(granules, group + 1, by->groups) * by->granule, count) - first,
      .keys = k->shape[k->ndim - 2],
      .width = width_of(k),
      .value_width = width_of(out),
      .diagonal = p->diagonal + place[p->query_axis],
  };
  for (int axis = 1; axis < window->ndim - 1; axis++)
    head.out.data += place[axis] * out->stride[axis];
  for (int m = 0; m < head.mask_count; m++) {
    const pc_view *mask = job->in[FIRST_MASK + m];
    head.masks[m] = (score_mask){rows_from(by, FIRST_MASK + m, place),
                                 step_along(mask, mask->ndim - 1), mask->dtype == PC_BOOL};
  }
  (by->is_few ? attend_by_rows : attend_by_panels)(&head, scratch);
}

PC_FUNCTION(attention, const pc_job *job, const pc_window *window) {
  sharing by = {job, window, axis_of_queries(job)};
  by.is_few = job->out[0]->shape[by.along] <= FEW_QUERIES;
  by.granule = by.is_few ? 1 : PANEL;
  int64_t heads = 1;
  for (int axis = 0; axis < window->ndim - 1; axis++)
    heads *= axis == by.along ? 1 : window->stop[axis] - window->start[axis];
  const int64_t count = window->stop[by.along] - window->start[by.along];
  if (!heads || !count)
    return;
  const int64_t tasks = job->threads * (job->threads > 1 && !by.is_few ? TASKS_PER_THREAD : 1);
  by.groups = pc_clamp(pc_divide_up(tasks, heads), pc_divide_up(count, most_in_group(job)),
                       pc_divide_up(count, by.granule));
  pc_fork(job, heads * by.groups, attend_group, &by);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t width = width_of(job->in[0]), value_width = width_of(job->in[2]);
  needs->task_scratch = job->out[0]->shape[axis_of_queries(job)] <= FEW_QUERIES
                            ? scratch_for_rows(width, value_width)
                            : scratch_for_panels(most_in_group(job), width, value_width);
}

PC_KERNELS({"attention", attention, NULL, fields, sizeof(attention_params), prepare});
