// A product's result, cut into cells for the threads.
#pragma once

#include "kernel.h"

typedef struct {
  int64_t start, count;
} cell_side;

// One of `parts` along a side of this `length`. Each starts at a multiple of `step`.
PC_INLINE cell_side side_of_cell(int64_t length, int64_t step, int64_t index, int64_t parts) {
  const int64_t steps = pc_divide_up(length, step), start = pc_share(steps, index, parts) * step;
  return (cell_side){start, pc_min(pc_share(steps, index + 1, parts) * step, length) - start};
}
