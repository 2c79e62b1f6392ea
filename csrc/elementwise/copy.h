// Copying the first input to the first output, which has its shape and dtype.
#pragma once

#include "kernel.h"

// Whether both have long rows of dense pixels, perhaps reversed. Those move a vector at a time.
bool copies_long_rows(const pc_job *job) PC_SYMBOL(copies_long_rows);

void copy_window(const pc_job *job, const pc_window *window) PC_SYMBOL(copy_window);
