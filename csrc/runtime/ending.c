#include "runtime/ending.h"

#include "runtime/batch.h"
#include "runtime/pass.h"
#include "runtime/reach.h"

int64_t pc_prepare_ending(pc_stage *stage) {
  pc_pass *first = stage->passes;
  int64_t most = 0;
  for (int k = 1; k < stage->count; k++)
    most = pc_max(most, pc_pass_scratch(&stage->passes[k]));
  first->ending_scratch = pc_round_up(first->needs.task_scratch, PC_ALIGNMENT);
  first->needs.task_scratch = first->ending_scratch + most;
  return pc_pass_scratch(first);
}

void pc_run_with_ending(const pc_program *program, const pc_stage *stage, const pc_run *run,
                        const pc_view *const *views, const pc_window *windows, char *scratch) {
  const int64_t first = stage->passes - program->passes;
  if (pc_box_is_empty(pc_box_of(&windows[first])))
    return;
  pc_ending ending;
  ending.stage = stage, ending.windows = windows + first, ending.cost = 0;
  for (int k = 1; k < stage->count; k++) {
    pc_job *own = &ending.jobs[k - 1];
    pc_make_job(own, program, first + k, run, views);
    ending.cost += pc_pass_cost(&stage->passes[k], own->out[0], &ending.windows[k]);
  }
  pc_job job;
  pc_make_job(&job, program, first, run, views);
  job.ending = &ending;
  pc_run_pass(stage->passes, &job, ending.windows, scratch);
}

// False if they have nothing in common.
static bool intersect(pc_window *both, const pc_window *a, const pc_window *b) {
  both->ndim = a->ndim;
  for (int axis = 0; axis < a->ndim; axis++) {
    both->start[axis] = pc_max(a->start[axis], b->start[axis]);
    both->stop[axis] = pc_min(a->stop[axis], b->stop[axis]);
    if (both->start[axis] >= both->stop[axis])
      return false;
  }
  return true;
}

void pc_finish(const pc_job *job, const pc_window *block, void *scratch) {
  const pc_ending *ending = job->ending;
  if (!ending)
    return;
  const pc_pass *passes = ending->stage->passes;
  if (!scratch)
    scratch = (char *)job->scratch + pc_round_up(job->needs->scratch, PC_ALIGNMENT);
  for (int k = 1; k < ending->stage->count; k++) {
    pc_window wanted;
    if (!intersect(&wanted, block, &ending->windows[k]))
      return;
    pc_job own = ending->jobs[k - 1];
    own.scratch = (char *)scratch + passes->ending_scratch;
    pc_run_kernel(&passes[k], &own, &wanted);
  }
}

// Sets the leading axes to the largest box that starts at line `first` of the window and has at
// most `most` lines. Returns how many it has.
static int64_t box_of_lines(pc_window *box, const pc_window *window, int64_t first, int64_t most) {
  int64_t lines = 1;
  bool grows = true;
  for (int axis = window->ndim - 2; axis >= 0; axis--) {
    const int64_t length = window->stop[axis] - window->start[axis], index = first % length;
    const int64_t taken = grows ? pc_min(length - index, most / lines) : 1;
    box->start[axis] = window->start[axis] + index, box->stop[axis] = box->start[axis] + taken;
    first /= length, lines *= taken, grows &= taken == length;
  }
  return lines;
}

void pc_finish_lines(const pc_job *job, int64_t first_line, int64_t lines, int64_t first_column,
                     int64_t columns, void *scratch) {
  if (!job->ending)
    return;
  const pc_window *window = job->ending->windows;
  const int last = window->ndim - 1;
  pc_window block;
  block.ndim = window->ndim;
  block.start[last] = window->start[last] + first_column;
  block.stop[last] = block.start[last] + columns;
  for (int64_t done = 0; done < lines;) {
    done += box_of_lines(&block, window, first_line + done, lines - done);
    pc_finish(job, &block, scratch);
  }
}
