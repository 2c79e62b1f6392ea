// Walking the rows of arrays that have one shape and any strides.
#pragma once

#include "simd/real_lanes.h"

enum { WALKED = 3 }; // two inputs and the output; an only input counts twice

// Evenly spaced rows of `width` elements.
typedef struct {
  char *at[WALKED];
  int64_t step[WALKED], rows, width;
} row_run;

PC_INLINE float *row_of(const row_run *run, int operand, int64_t row) {
  return (float *)(run->at[operand] + row * run->step[operand]);
}

PC_INLINE bool is_dense(const row_run *run) {
  const int64_t bytes = run->width * sizeof(float);
  return run->step[0] == bytes && run->step[1] == bytes && run->step[2] == bytes;
}

// A window's leading axes, innermost first, merged where the strides allow.
typedef struct {
  row_run first;
  int axes;
  int64_t length[PC_MAX_DIMS], stride[PC_MAX_DIMS][WALKED], runs;
} row_walk;

// Over the job's first input, its input `second` and its first output. The `skipped` axis stays at
// its start.
static inline row_walk walk_rows(const pc_job *job, int second, const pc_window *window,
                                 int skipped) {
  const pc_view *views[] = {job->in[0], job->in[second], job->out[0]};
  const int last = views[0]->ndim - 1;
  row_walk walk = {.first.width = last < 0 ? 1 : window->stop[last] - window->start[last],
                   .length = {1}};
  walk.runs = walk.first.width > 0;
  for (int k = 0; k < WALKED; k++) {
    walk.first.at[k] = last < 0 ? views[k]->data : pc_row(views[k], window->start[0]);
    for (int axis = 1; axis <= last; axis++)
      walk.first.at[k] += window->start[axis] * views[k]->stride[axis];
  }
  for (int axis = last - 1; axis >= 0; axis--) {
    const int64_t length = window->stop[axis] - window->start[axis];
    walk.runs *= length > 0;
    if (axis == skipped || length == 1)
      continue;
    const int inner = walk.axes - 1;
    bool merges = inner >= 0;
    for (int k = 0; k < WALKED; k++) {
      merges = merges && views[k]->stride[axis] == walk.stride[inner][k] * walk.length[inner];
      walk.stride[walk.axes][k] = views[k]->stride[axis];
    }
    if (merges)
      walk.length[inner] *= length;
    else
      walk.length[walk.axes++] = length;
  }
  walk.first.rows = walk.length[0];
  memcpy(walk.first.step, walk.stride[0], sizeof walk.first.step);
  for (int axis = 1; axis < walk.axes; axis++)
    walk.runs *= walk.length[axis];
  return walk;
}

static inline row_run run_at(const row_walk *walk, int64_t index) {
  row_run run = walk->first;
  for (int axis = 1; axis < walk->axes; index /= walk->length[axis++])
    for (int k = 0; k < WALKED; k++)
      run.at[k] += index % walk->length[axis] * walk->stride[axis][k];
  return run;
}
