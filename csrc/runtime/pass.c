#include "runtime/pass.h"

#include "runtime/batch.h"
#include "runtime/crowding.h"
#include "runtime/ending.h"
#include "runtime/pool.h"
#include "runtime/tapering.h"

// Several tasks for each thread even out a late start; each should outlast its own set-up.
enum { TASKS_PER_THREAD = 16, TASK_NANOSECONDS = 20000, ROWS_PER_REPEAT = 24 };
// For each thread. An outer axis that has so many is cut, since its pieces lie together.
enum { ENOUGH_GRANULES = 8 };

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
  int64_t ways, each; // threads that it is cut for, and tasks for each
  int axis, inner;    // the latter is cut too, into `parts`, if the former has too few granules
  int64_t parts;
} cut;

static int64_t granules_along(const cut *by, int axis) {
  return pc_divide_up(by->window->stop[axis] - by->window->start[axis], by->pass->steps[axis]);
}

static void keep_granules(pc_window *piece, const cut *by, int axis, int64_t start, int64_t stop) {
  const int64_t first = by->window->start[axis], step = by->pass->steps[axis];
  piece->start[axis] = first + start * step;
  piece->stop[axis] = pc_min(first + stop * step, by->window->stop[axis]);
}

static void run_piece(void *context, int64_t index, void *scratch) {
  const cut *by = context;
  const int64_t granules = granules_along(by, by->axis), tasks = by->ways * by->each;
  pc_window piece = *by->window;
  if (by->parts > 1) {
    const int64_t inner = granules_along(by, by->inner), part = index % by->parts;
    keep_granules(&piece, by, by->axis, index / by->parts, index / by->parts + 1);
    keep_granules(&piece, by, by->inner, pc_share(inner, part, by->parts),
                  pc_share(inner, part + 1, by->parts));
  } else if (granules >= pc_tapered_parts(by->ways, by->each)) {
    keep_granules(&piece, by, by->axis, pc_tapered_share(granules, index, by->ways, by->each),
                  pc_tapered_share(granules, index + 1, by->ways, by->each));
  } else {
    keep_granules(&piece, by, by->axis, pc_share(granules, index, tasks),
                  pc_share(granules, index + 1, tasks));
  }
  pc_job job = *by->job;
  job.scratch = scratch;
  pc_run_kernel(by->pass, &job, &piece);
}

// The outermost axis that has enough granules, or else the one with the most.
static int choose_axis(const cut *by, int64_t wanted, int except) {
  int best = -1;
  for (int64_t axis = 0, most = 1; axis < by->window->ndim && most < wanted; axis++)
    if (axis != except && granules_along(by, axis) > most)
      best = axis, most = granules_along(by, axis);
  return best;
}

// Returns how many tasks there are.
static int64_t choose_axes(cut *by) {
  const int64_t wanted = by->ways * by->each;
  if ((by->axis = choose_axis(by, pc_min(wanted, by->ways * ENOUGH_GRANULES), -1)) < 0)
    return 1;
  const int64_t granules = granules_along(by, by->axis);
  if (granules >= wanted)
    return wanted;
  by->ways = granules, by->each = 1;
  if ((by->inner = choose_axis(by, wanted / granules, by->axis)) >= 0)
    by->parts = pc_min(wanted / granules, granules_along(by, by->inner));
  return granules * by->parts;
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
    cut by = {pass, job, window, ways, tasks_per_thread(pass, window, cost, ways), .parts = 1};
    const int64_t tasks = choose_axes(&by);
    if (tasks > 1) {
      pc_pool_run(threads, tasks, run_piece, &by, scratch, pc_pass_scratch(pass));
      return;
    }
  }
  job->threads = threads;
  job->scratch = scratch;
  pc_run_kernel(pass, job, window);
}
