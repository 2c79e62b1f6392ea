// Running a stage of several passes strip by strip, so that what they hand on stays in the cache.
#pragma once

#include "runtime/program.h"

// Chooses the stage's strips, and places their buffers. Returns the scratch that a thread needs.
int64_t pc_prepare_strips(pc_program *program, pc_stage *stage);

// `views` has every slot, and `windows` and `packed` have every pass.
void pc_run_strips(const pc_program *program, const pc_stage *stage, const pc_view *const *views,
                   const pc_window *windows, const void *const *packed, char *scratch);
