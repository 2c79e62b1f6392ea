// Running a pass whose ending works on each finished block, while that is in the thread's cache.
#pragma once

#include "runtime/program.h"

struct pc_ending {
  const pc_stage *stage;
  const pc_window *windows;     // of the stage's passes
  pc_job jobs[PC_MOST_ENDINGS]; // of those after the first
  double cost;                  // of those
};

// Makes room for the ending in the first pass's scratch, and returns the size of that.
int64_t pc_prepare_ending(pc_stage *stage);

// `views` has all slots of the program, and `windows` all its passes.
void pc_run_with_ending(const pc_program *program, const pc_stage *stage, const pc_run *run,
                        const pc_view *const *views, const pc_window *windows, char *scratch);
