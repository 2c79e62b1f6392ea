#include "runtime/batch.h"

static const pc_view *without_first_axis(pc_view *item, const pc_view *batch) {
  *item = *batch;
  item->data = NULL, item->first_row = 0, item->constant = false, item->ndim--;
  for (int axis = 0; axis < item->ndim; axis++)
    item->shape[axis] = batch->shape[axis + 1], item->stride[axis] = batch->stride[axis + 1];
  return item;
}

const pc_job *pc_job_of_item(pc_item *item, const pc_pass *pass, const pc_job *job) {
  if (!pass->batched_inputs)
    return job;
  item->job = *job;
  for (int i = 0; i < job->inputs; i++)
    if (pass->batched_inputs >> i & 1)
      item->job.in[i] = without_first_axis(&item->in[i], job->in[i]);
  for (int i = 0; i < job->outputs; i++)
    item->job.out[i] = without_first_axis(&item->out[i], job->out[i]);
  return &item->job;
}

void pc_run_items(const pc_pass *pass, const pc_job *job, const pc_window *window) {
  pc_item item;
  pc_job_of_item(&item, pass, job);
  pc_window part = {window->ndim - 1};
  for (int axis = 0; axis < part.ndim; axis++)
    part.start[axis] = window->start[axis + 1], part.stop[axis] = window->stop[axis + 1];
  for (int64_t index = window->start[0]; index < window->stop[0]; index++) {
    for (int i = 0; i < job->inputs; i++)
      if (pass->batched_inputs >> i & 1)
        item.in[i].data = pc_row(job->in[i], index);
    for (int i = 0; i < job->outputs; i++)
      item.out[i].data = pc_row(job->out[i], index);
    pass->kernel->run(&item.job, &part);
    item.job.changed_inputs = pass->batched_inputs;
  }
}
