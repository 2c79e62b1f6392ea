// Sharing a range of rows or blocks between threads by their entries.
#pragma once

#include "kernel.h"

// Item i costs before[(i + 1) * step] - before[i * step], and `fixed` more.
typedef struct {
  const int64_t *before;
  int64_t step, fixed;
  int64_t start, stop, tasks;
} shares;

PC_INLINE int64_t cost_before(const shares *s, int64_t item) {
  return s->before[item * s->step] + item * s->fixed;
}

PC_INLINE int64_t tasks_for(const pc_job *job) { return job->threads > 1 ? 8 * job->threads : 1; }

// The first item of a task; that of task `tasks` is `stop`.
PC_INLINE int64_t share_start(const shares *s, int64_t task) {
  int64_t low = s->start, high = s->stop;
  const int64_t base = cost_before(s, low);
  const int64_t wanted = base + pc_share(cost_before(s, high) - base, task, s->tasks);
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (cost_before(s, middle) < wanted)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}
