// Groups a batch by its first operand, and shares the groups between threads.
#include "dense/solve/blocked/blocked_batch.h"
#include "simd/real.h"

enum { A, B };                 // the inputs
enum { THREADED_ORDER = 128 }; // a smaller matrix is better left to one thread, if there are others

typedef struct {
  step *each;
  const void *context;
  int64_t count, tasks;
} shares;

static void take_share(void *context, int64_t index, void *scratch) {
  const shares *s = context;
  const int64_t stop = pc_share(s->count, index + 1, s->tasks);
  for (int64_t i = pc_share(s->count, index, s->tasks); i < stop; i++)
    s->each(s->context, i, (team){.scratch = scratch});
}

void spread(const work *w, team crew, int64_t count, step *each, const void *context) {
  const int threads = threads_of(crew);
  if (threads > 1 && count > 1 &&
      (count >= 4 * threads || count % threads == 0 || w->order <= THREADED_ORDER)) {
    shares s = {each, context, count, pc_min(count, 8 * threads)};
    run_tasks(crew, s.tasks, take_share, &s);
  } else {
    for (int64_t i = 0; i < count; i++)
      each(context, i, crew);
  }
}

// Moves the axes along which the first operand repeats inwards, and returns their size.
static int64_t group_batch(batch *all) {
  const batch_run origin = all->axes[0];
  int64_t size = 1;
  for (int d = 0, moved = 0; d < all->depth; d++)
    if (!all->axes[d].stride[A]) {
      const batch_run axis = all->axes[d];
      all->axes[d] = all->axes[moved], all->axes[moved++] = axis;
      size *= axis.count;
    }
  memcpy(all->axes[0].data, origin.data, sizeof origin.data);
  return size;
}

void for_each_group(const pc_job *job, const pc_window *window, step *each) {
  work w;
  const matrix a = matrix_of(job, A, NULL);
  w.job = job, w.order = pc_min(a.rows, a.columns);
  open_batch(&w.all, job, window);
  if (!w.all.count)
    return;
  // Only in a solver can the first operand be broadcast, against the right-hand sides.
  w.group_size = job->inputs > B ? group_batch(&w.all) : 1;
  spread(&w, (team){job}, w.all.count / w.group_size, each, &w);
}
