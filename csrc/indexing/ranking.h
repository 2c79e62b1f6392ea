// The best few elements of a line, in order. NaN is the largest, -0 equals 0, and of equal elements
// the earlier comes first.
#pragma once

#include "kernel.h"

typedef struct {
  uint64_t key; // the least is the best
  int64_t index;
} ranked;

typedef struct {
  const void *data; // dense
  pc_dtype dtype;   // float32, float64, int64 or uint64
  int64_t length;
  bool largest;      // are the best
  const void *bound; // NULL, or an element that those which count must beat
} contest;

PC_INLINE int64_t ranking_scratch(int64_t length, int64_t wanted) {
  return 2 * pc_min(length, 2 * wanted) * sizeof(ranked);
}

// Gives at most `*count` of them, which is positive, and sets it to how many. They lie in
// `scratch`.
const ranked *rank_best(const contest *line, int64_t *count, void *scratch) PC_SYMBOL(rank_best);
