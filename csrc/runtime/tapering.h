// Cutting work into several tasks for each thread. A thread's tasks get ever smaller, so that those
// which others steal even out the end finely.
#pragma once

#include "kernel.h"

// How many times as large as the smallest task the whole is.
PC_INLINE int64_t pc_tapered_parts(int64_t threads, int64_t each) {
  return threads * each * (each + 1) / 2;
}

// Where task `index` starts among `total` things, if there are `each` for each of the `threads`.
PC_INLINE int64_t pc_tapered_share(int64_t total, int64_t index, int64_t threads, int64_t each) {
  const int64_t to_come = pc_tapered_parts(1, each - index % each);
  return pc_share(total, pc_tapered_parts(index / each + 1, each) - to_come,
                  pc_tapered_parts(threads, each));
}
