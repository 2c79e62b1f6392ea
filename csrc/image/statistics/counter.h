// Counts how often each level occurs among values of one byte or of two.
#pragma once

#include "kernel.h"

// It counts fewer than 2^32 values.
typedef struct {
  int size;        // of a value
  int64_t to_come; // bytes
  uint32_t *counts;
  void *spare;    // a further table, for stretches that suit it
  bool has_spare; // it is cleared at its first use
} counter;

PC_INLINE int levels_of(int size) { return 1 << 8 * size; }

// The memory that counting so many values needs.
int64_t counter_bytes(int size, int64_t count) PC_SYMBOL(counter_bytes);

counter open_counter(int size, int64_t count, void *memory) PC_SYMBOL(open_counter);
void count_levels(counter *into, const void *values, int64_t count) PC_SYMBOL(count_levels);

// Gives the count of each level, at the start of the counter's memory.
uint32_t *close_counter(counter *done) PC_SYMBOL(close_counter);
