#include "runtime/pass.h"

#include "runtime/batch.h"
#include "runtime/crowding.h"
#include "runtime/ending.h"
#include "runtime/pool.h"

// Several tasks for each thread even out a late start; each should outlast its own set-up.
enum { TASKS_PER_THREAD = 8, TASK_NANOSECONDS = 20000, ROWS_PER_REPEAT = 24 };

void pc_make_job(pc_job *job, const pc_program *program, int64_t index, const pc_run *run,
                 const pc_view *const *views) {
  const pc_pass *pass = &program->passes[index];
  job->params = run->params + pass->params;
  job->variant = pass->kernel->variant;
  job->inputs = pass->inputs;
  job->outputs = pass->outputs;
  for (int i = 0; i < pass->inputs; i++)
    job->in[i] = views[pass->in[i]];
  for (int i = 0; i < pass->outputs; i++)
    job->out[i] = views[pass->out[i]];
  job->packed = run->packed ? run->packed[index] : NULL;
  job->scratch = NULL;
  job->needs = &pass->needs;
  job->threads = 1;
  job->ending = NULL;
  job->changed_inputs = 0;
}

int64_t pc_pass_scratch(const pc_pass *pass) {
  return pc_round_up(pass->needs.scratch, PC_ALIGNMENT) + pass->needs.task_scratch;
}

int64_t pc_rows_repeated(const pc_pass *pass) {
  int64_t most = 0;
  for (int i = 0; i < pass->inputs; i++) {
    const pc_span rows = pass->reach[i][0];
    if (rows.size && rows.step)
      most = pc_max(most, (rows.size - 1) * rows.per / rows.step);
  }
  return most;
}

void pc_whole_window(pc_window *window, const pc_view *view) {
  window->ndim = view->ndim;
  for (int axis = 0; axis < view->ndim; axis++) {
    window->start[axis] = 0;
    window->stop[axis] = view->shape[axis];
  }
}

double pc_pass_cost(const pc_pass *pass, const pc_view *output, const pc_window *window) {
  double cost = pass->cost;
  for (int axis = 0; axis < window->ndim; axis++) {
    const int64_t length = window->stop[axis] - window->start[axis];
    if (length != output->shape[axis])
      cost *= (double)length / output->shape[axis];
  }
  return cost;
}

typedef struct {
  const pc_pass *pass;
  const pc_job *job;
  const pc_window *window;
  int axis;
  int64_t granules, tasks;
} cut;

static void run_piece(void *context, int64_t index, void *scratch) {
  const cut *by = context;
  const int64_t start = by->window->start[by->axis], step = by->pass->steps[by->axis];
  pc_window piece = *by->window;
  piece.start[by->axis] = start + pc_share(by->granules, index, by->tasks) * step;
  piece.stop[by->axis] =
      pc_min(start + pc_share(by->granules, index + 1, by->tasks) * step, piece.stop[by->axis]);
  pc_job job = *by->job;
  job.scratch = scratch;
  pc_run_kernel(by->pass, &job, &piece);
}

// Takes the outermost axis that has enough granules, or else the one with the most.
static void choose_axis(cut *by) {
  for (int axis = 0; axis < by->window->ndim && by->granules < by->tasks; axis++) {
    const int64_t length = by->window->stop[axis] - by->window->start[axis];
    const int64_t granules = pc_divide_up(length, by->pass->steps[axis]);
    if (granules > by->granules) {
      by->axis = axis;
      by->granules = granules;
    }
  }
  by->tasks = pc_min(by->tasks, by->granules);
}

static int tasks_per_thread(const pc_pass *pass, const pc_window *window, double cost,
                            int threads) {
  int64_t most = TASKS_PER_THREAD;
  const int64_t repeated = pc_rows_repeated(pass);
  if (repeated)
    most =
        pc_min(most, (window->stop[0] - window->start[0]) / (threads * ROWS_PER_REPEAT * repeated));
  const double affordable = cost / threads / TASK_NANOSECONDS;
  return pc_max(affordable < most ? (int64_t)affordable : most, 1);
}

void pc_run_pass(const pc_pass *pass, pc_job *job, const pc_window *window, void *scratch) {
  const double cost =
      pc_pass_cost(pass, job->out[0], window) + (job->ending ? job->ending->cost : 0);
  const int threads = pc_threads_for(cost);
  if (threads > 1 && !pass->forks) {
    const int ways = pc_rows_repeated(pass) ? pc_threads_worth_a_halo(threads) : threads;
    cut by = {pass, job, window, .tasks = ways * tasks_per_thread(pass, window, cost, ways)};
    choose_axis(&by);
    if (by.tasks > 1) {
      pc_pool_run(threads, by.tasks, run_piece, &by, scratch, pc_pass_scratch(pass));
      return;
    }
  }
  job->threads = threads;
  job->scratch = scratch;
  pc_run_kernel(pass, job, window);
}
