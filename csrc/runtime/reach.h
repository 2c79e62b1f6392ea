// Walking back from a part of the outputs to the part that each pass must make.
#pragma once

#include "runtime/program.h"

// A half-open box over rows and columns. It stands for the whole of any further axes.
typedef struct {
  int64_t start[2], stop[2];
} pc_box;

PC_INLINE bool pc_box_is_empty(pc_box box) {
  return box.start[0] >= box.stop[0] || box.start[1] >= box.stop[1];
}

pc_box pc_box_of(const pc_window *window);

// Narrows the rows and columns of a window to a box.
void pc_fit_window(pc_window *window, pc_box box);

// The smallest legal box that gives each output of the pass what `wanted` asks of its slot.
pc_box pc_box_to_make(const pc_program *program, const pc_pass *pass, const pc_box *wanted);

// Adds to `wanted` what the pass reads in order to make `box`.
void pc_want_inputs(const pc_program *program, const pc_pass *pass, pc_box box, pc_box *wanted);
