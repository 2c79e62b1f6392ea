#include "runtime/task_timer.h"

#include "platform/threads.h"

static _Thread_local struct {
  pc_task_time *times;
  int64_t capacity, count;
} timer;

int64_t pycompute_time_tasks(pc_task_time *times, int64_t capacity) {
  const int64_t count = timer.count;
  timer.times = times, timer.capacity = capacity, timer.count = 0;
  return count;
}

bool pc_is_timing_tasks(void) { return timer.times; }

bool pc_run_timed(int threads, int64_t count, pc_task *task, void *context, void *scratch) {
  if (!timer.times)
    return false;
  for (int64_t index = 0; index < count; index++, timer.count++) {
    const int64_t start = pc_nanoseconds();
    task(context, index, scratch);
    if (timer.count < timer.capacity)
      timer.times[timer.count] = (pc_task_time){threads, index, start, pc_nanoseconds()};
  }
  return true;
}
