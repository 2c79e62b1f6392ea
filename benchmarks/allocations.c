// Preloaded, this counts the bytes that a process asks glibc's allocator for.
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);

atomic_size_t allocated;

static size_t counted(size_t size) {
  allocated += size;
  return size;
}

void *malloc(size_t size) { return __libc_malloc(counted(size)); }
void *calloc(size_t count, size_t size) { return __libc_calloc(1, counted(count * size)); }
void *realloc(void *old, size_t size) { return __libc_realloc(old, counted(size)); }
void *aligned_alloc(size_t alignment, size_t size) {
  return __libc_memalign(alignment, counted(size));
}
int posix_memalign(void **memory, size_t alignment, size_t size) {
  return (*memory = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}
