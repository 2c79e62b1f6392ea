// Times each task, so that benchmarks/scaling can replay a run for more cores than there are.
#pragma once

#include "kernel.h"

typedef struct {
  int64_t threads; // that its job asked for
  int64_t index;   // 0 starts another job
  int64_t start, stop;
} pc_task_time;

// From now on the calling thread runs all its tasks itself, and notes the times of those that it
// would have shared. NULL ends that. Returns how many there were since the last call, which may be
// more than were noted.
__attribute__((visibility("default"))) int64_t pycompute_time_tasks(pc_task_time *times,
                                                                    int64_t capacity);

bool pc_is_timing_tasks(void);

// False, with nothing run, unless the calling thread is timing its tasks.
bool pc_run_timed(int threads, int64_t count, pc_task *task, void *context, void *scratch);
