// For the few choices of memory traffic on which processors disagree. They change no result.
#pragma once

#include "kernel.h"

PC_INLINE bool pc_is_intel(void) {
#if defined(__x86_64__)
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}
