// A kernel need know nothing of batches: it gets one item at a time.
#pragma once

#include "runtime/program.h"

typedef struct {
  pc_job job;
  pc_view in[PC_MAX_OPERANDS], out[PC_MAX_OPERANDS];
} pc_item;

// The job itself, or else one for an item of its batch, without data.
const pc_job *pc_job_of_item(pc_item *item, const pc_pass *pass, const pc_job *job);

void pc_run_items(const pc_pass *pass, const pc_job *job, const pc_window *window);

PC_INLINE void pc_run_kernel(const pc_pass *pass, const pc_job *job, const pc_window *window) {
  if (pass->batched_inputs)
    pc_run_items(pass, job, window);
  else
    pass->kernel->run(job, window);
}
