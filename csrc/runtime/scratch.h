// Memory that is kept between runs, so that only the first one allocates.
#pragma once

#include "kernel.h"

typedef struct {
  char *data;
  int64_t size;
} pc_arena;

// Aligned memory for `free`, or NULL.
void *pc_allocate(int64_t size);

// Whether `pc_allocate_extra` has failed for the calling thread since it last asked.
bool pc_take_lack_of_extra(void);
void pc_note_lack_of_extra(void);

// Grows the arena, without keeping its contents. False if memory ran out.
bool pc_arena_reserve(pc_arena *arena, int64_t size);

// Frees the arena if it is too much to keep for a run that may never come.
void pc_arena_trim(pc_arena *arena);

// The calling thread's own memory, freed when the thread ends. NULL if memory ran out.
char *pc_thread_scratch(int64_t size);

// Trims the calling thread's memory.
void pc_trim_thread_scratch(void);

// Gives the calling thread other memory, and returns what it had.
pc_arena pc_swap_thread_scratch(pc_arena arena);
