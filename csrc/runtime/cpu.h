// The instruction sets in this build, and their kernels.
#pragma once

#include "kernel.h"

typedef struct {
  const char *name;
  const pc_kernel *const *lists; // one for each kernel file, then NULL
} pc_isa;

// Slowest first, then {0}. The build writes this table.
extern const pc_isa pc_isas[];

bool pc_cpu_supports(const pc_isa *isa);
const pc_kernel *pc_find_kernel(const pc_isa *isa, const char *name);
