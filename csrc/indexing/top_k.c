// The best elements of each line of a dense array, and their indices.
#include <string.h>

#include "indexing/ranking.h"

enum { VALUES, INDICES };
enum { TASKS_PER_THREAD = 8 };

typedef struct {
  int64_t largest;
} top_k_params;

static int64_t last_length(const pc_view *view) { return view->shape[view->ndim - 1]; }

static int64_t count_lines(const pc_job *job) {
  return pc_size(job->in[0]) / last_length(job->in[0]);
}

static int64_t count_tasks(const pc_job *job) {
  return pc_min(count_lines(job), TASKS_PER_THREAD * job->threads);
}

PC_FUNCTION(rank_lines, void *context, int64_t task, void *scratch) {
  const pc_job *job = context;
  const pc_view *x = job->in[0];
  const int64_t length = last_length(x),
                stop = pc_share(count_lines(job), task + 1, count_tasks(job));
  for (int64_t row = pc_share(count_lines(job), task, count_tasks(job)); row < stop; row++) {
    const char *data = x->data + row * length * x->itemsize;
    const contest line = {data, x->dtype, length, ((const top_k_params *)job->params)->largest};
    int64_t count = last_length(job->out[VALUES]);
    char *values = job->out[VALUES]->data + row * count * x->itemsize;
    int64_t *indices = (int64_t *)job->out[INDICES]->data + row * count;
    const ranked *best = rank_best(&line, &count, scratch);
    for (int64_t i = 0; i < count; i++) {
      indices[i] = best[i].index;
      if (x->itemsize == 4)
        memcpy(values + 4 * i, data + 4 * best[i].index, 4);
      else
        memcpy(values + 8 * i, data + 8 * best[i].index, 8);
    }
  }
}

static void top_k(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, count_tasks(job), rank_lines, (void *)job);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->task_scratch = ranking_scratch(last_length(job->in[0]), last_length(job->out[VALUES]));
}

static const pc_field FIELDS[] = {PC_FIELD(top_k_params, largest), {0}};

PC_KERNELS({"top_k", top_k, NULL, FIELDS, sizeof(top_k_params), prepare});
