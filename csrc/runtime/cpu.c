#include "runtime/cpu.h"

#include <string.h>

bool pc_cpu_supports(const pc_isa *isa) {
#if defined(__x86_64__)
  // The compiler's check also asks XGETBV whether the OS saves the wide registers.
  if (isa->has_byte_extensions &&
      !(__builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni")))
    return false;
  if (strcmp(isa->name, "avx512") == 0)
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (strcmp(isa->name, "avx2") == 0)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (strcmp(isa->name, "sse4") == 0)
    return __builtin_cpu_supports("sse4.1");
#endif
  return strcmp(isa->name, "scalar") == 0 || strcmp(isa->name, "neon") == 0;
}

const pc_kernel *pc_find_kernel(const pc_isa *isa, const char *name) {
  for (const pc_kernel *const *list = isa->lists; *list; list++)
    for (const pc_kernel *kernel = *list; kernel->name; kernel++)
      if (strcmp(kernel->name, name) == 0)
        return kernel;
  return NULL;
}
