// For the few choices of memory traffic on which processors disagree. They change no result.
#pragma once

#include "kernel.h"

#if defined(__x86_64__)
PC_INLINE bool pc_is_intel(void) { return __builtin_cpu_is("intel"); }
PC_INLINE bool pc_is_amd(void) { return __builtin_cpu_is("amd"); }
#else
PC_INLINE bool pc_is_intel(void) { return false; }
PC_INLINE bool pc_is_amd(void) { return false; }
#endif
