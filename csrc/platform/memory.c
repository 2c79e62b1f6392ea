#include "platform/memory.h"

#include <stdlib.h>

#ifdef _WIN32
#include <malloc.h>
#include <windows.h>

void *pc_allocate_aligned(int64_t size, int64_t alignment) {
  return _aligned_malloc(size, alignment);
}

void pc_release(void *memory) { _aligned_free(memory); }

int64_t pc_level2_cache(void) {
  SYSTEM_LOGICAL_PROCESSOR_INFORMATION parts[512];
  DWORD size = sizeof parts;
  if (GetLogicalProcessorInformation(parts, &size))
    for (size_t index = 0; index < size / sizeof *parts; index++)
      if (parts[index].Relationship == RelationCache && parts[index].Cache.Level == 2)
        return parts[index].Cache.Size;
  return 0;
}

#else
#include <sys/mman.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

void *pc_allocate_aligned(int64_t size, int64_t alignment) {
  void *memory;
#ifdef MADV_HUGEPAGE
  // Faulting in small pages takes longer than filling them.
  const int64_t huge_page = 2 << 20;
  if (size >= huge_page) {
    if (posix_memalign(&memory, huge_page, size))
      return NULL;
    madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);
    return memory;
  }
#endif
  return posix_memalign(&memory, alignment, size) ? NULL : memory;
}

void pc_release(void *memory) { free(memory); }

int64_t pc_level2_cache(void) {
#if defined(__APPLE__)
  int64_t bytes = 0;
  size_t size = sizeof bytes;
  return sysctlbyname("hw.l2cachesize", &bytes, &size, NULL, 0) ? 0 : bytes;
#elif defined(_SC_LEVEL2_CACHE_SIZE)
  const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes > 0 ? bytes : 0;
#else
  return 0;
#endif
}
#endif
