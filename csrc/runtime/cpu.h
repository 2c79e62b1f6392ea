// The instruction sets in this build, and their kernels.
#pragma once

#include "kernel.h"

typedef struct {
  const char *name;
  bool has_byte_extensions;      // AVX-512's VBMI and VNNI
  const pc_kernel *const *lists; // one for each kernel file, then NULL
} pc_isa;

// Slowest first, then {0}. Of two with one name, the last that the CPU supports is used. The build
// writes this table.
extern const pc_isa pc_isas[];

bool pc_cpu_supports(const pc_isa *isa);
const pc_kernel *pc_find_kernel(const pc_isa *isa, const char *name);
