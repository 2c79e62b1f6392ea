// Aligned memory, huge pages and the size of the caches.
#pragma once

#include <stdint.h>

// NULL if memory ran out. Windows cannot give it to `free`, so it goes to `pc_release`.
void *pc_allocate_aligned(int64_t size, int64_t alignment);
void pc_release(void *memory);

// In bytes, or 0 if the system does not say.
int64_t pc_level2_cache(void);
