// Memory for the few kernels whose needs depend on the values, so that `prepare` would have to ask
// for the worst case.
#pragma once

#include <stdint.h>

// Memory for `free`. If it gives NULL, the run ends in a MemoryError, and the kernel is to return
// with nothing written.
void *pc_allocate_extra(int64_t size);
