// Takes a batch one matrix at a time, and shares out either the matrices or the work on each.
#pragma once

#include "dense/solve/blocked/blocked.h"

// The batch comes in groups that share the first operand.
typedef struct {
  const pc_job *job;
  batch all;
  int64_t order; // the shorter side of that operand
  int64_t group_size;
} work;

typedef void step(const void *context, int64_t index, team crew);

void for_each_group(const pc_job *job, const pc_window *window, step *each)
    PC_SYMBOL(for_each_group);

// Runs `count` steps. The threads share out the steps if that keeps them all busy, and otherwise
// work together on one step after another.
void spread(const work *w, team crew, int64_t count, step *each, const void *context)
    PC_SYMBOL(spread);

// A single matrix is factored in the shared scratch. With several, each thread needs room for its
// own factors, after its `working` bytes.
static inline void need_factors(const pc_job *job, pc_needs *needs, int64_t working,
                                int64_t factors) {
  const matrix a = matrix_of(job, 0, NULL);
  needs->scratch = factors;
  needs->task_scratch = working + (pc_size(job->in[0]) > a.rows * a.columns ? factors : 0);
}

static inline batch_run operands_at(const work *w, int64_t index) {
  return run_at(&w->all, index, index + 1);
}

static inline matrix matrix_at(const work *w, const batch_run *at, int k) {
  return matrix_of(w->job, k, at->data[k]);
}

static inline void set_status(const work *w, const batch_run *at, int64_t status) {
  *(int32_t *)at->data[w->all.operands - 1] = status;
}

static inline matrix matrix_of_group(const work *w, int64_t group) {
  const batch_run at = operands_at(w, group * w->group_size);
  return matrix_at(w, &at, 0);
}
