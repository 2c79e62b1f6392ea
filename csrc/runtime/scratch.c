#include "runtime/scratch.h"

#include <stdlib.h>

#include "extra_memory.h"
#include "platform/memory.h"
#include "platform/threads.h"

static const int64_t MOST_KEPT = 256 << 20;

// Room to spare would hide an overrun from the sanitizer.
#ifdef __SANITIZE_ADDRESS__
static const bool IS_EXACT = true;
#else
static const bool IS_EXACT = false;
#endif

static _Thread_local pc_arena own;
static _Thread_local bool lacked_extra;

void *pc_allocate(int64_t size) {
  return pc_allocate_aligned(pc_round_up(pc_max(size, 1), PC_ALIGNMENT), PC_ALIGNMENT);
}

void *pc_allocate_extra(int64_t size) {
  void *memory = malloc(pc_max(size, 1));
  if (!memory)
    pc_note_lack_of_extra();
  return memory;
}

void pc_note_lack_of_extra(void) { lacked_extra = true; }

bool pc_take_lack_of_extra(void) {
  const bool lacked = lacked_extra;
  lacked_extra = false;
  return lacked;
}

static void release(void *memory) {
  pc_arena *arena = memory;
  pc_release(arena->data);
  *arena = (pc_arena){0};
}

bool pc_arena_reserve(pc_arena *arena, int64_t size) {
  if (!arena->data || arena->size < size || (IS_EXACT && arena->size > size)) {
    release(arena);
    arena->data = pc_allocate(size);
    arena->size = arena->data ? size : 0;
  }
  return arena->data != NULL;
}

void pc_arena_trim(pc_arena *arena) {
  if (arena->size > MOST_KEPT)
    release(arena);
}

char *pc_thread_scratch(int64_t size) {
  if (!own.data)
    pc_at_thread_exit(release, &own);
  return pc_arena_reserve(&own, size) ? own.data : NULL;
}

void pc_trim_thread_scratch(void) { pc_arena_trim(&own); }

pc_arena pc_swap_thread_scratch(pc_arena arena) {
  const pc_arena before = own;
  own = arena;
  return before;
}
