// Running one pass.
#pragma once

#include "runtime/program.h"

// Fills in the job of pass `index`, from a table of all slots' views.
void pc_make_job(pc_job *job, const pc_program *program, int64_t index, const pc_run *run,
                 const pc_view *const *views);

int64_t pc_pass_scratch(const pc_pass *pass);

// How many output rows' worth of input a window shares with the one before it.
int64_t pc_rows_repeated(const pc_pass *pass);

void pc_whole_window(pc_window *window, const pc_view *view);

// Nanoseconds on one core for a window of the pass's first output.
double pc_pass_cost(const pc_pass *pass, const pc_view *output, const pc_window *window);

// Runs the window on as many threads as pays.
void pc_run_pass(const pc_pass *pass, pc_job *job, const pc_window *window, void *scratch);
