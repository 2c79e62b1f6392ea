// The triangular solve, for kernels that make a job for it.
#pragma once

#include "kernel.h"

// The inputs are the three arrays of a schedule, and b. The scratch has a byte for each chunk.
void spsv(const pc_job *job, const pc_window *window) PC_SYMBOL(spsv);
