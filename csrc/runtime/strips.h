// Running a stage whose passes hand their results on in strips of rows.
#pragma once

#include "runtime/reach.h"

// Sizes the stage's strips, and returns the scratch that each thread needs. `wanted` has a box for
// each slot, which is empty for those in strips.
int64_t pc_prepare_strips(pc_program *program, pc_stage *stage, pc_box *wanted);

// `views` has an entry for each slot, and `windows` for each pass of the program.
void pc_run_strips(const pc_program *program, const pc_stage *stage, const pc_run *run,
                   const pc_view *const *views, const pc_window *windows, char *scratch);
