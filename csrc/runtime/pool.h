// The thread pool. It starts on first use and again after a fork.
#pragma once

#include "kernel.h"

enum { PC_MAX_THREADS = 1024 };

// Exported, since threadpoolctl recognises the library by them.
__attribute__((visibility("default"))) int pycompute_get_num_threads(void);
__attribute__((visibility("default"))) void pycompute_set_num_threads(int threads);

// How many threads this much work pays for.
int pc_threads_for(double nanoseconds);

// Runs the tasks on up to `threads` threads, the caller among them. The caller brings its own
// scratch, and each worker gets as much. If workers are busy or cannot start, fewer of them help.
void pc_pool_run(int threads, int64_t count, pc_task *task, void *context, void *scratch,
                 int64_t scratch_size);
