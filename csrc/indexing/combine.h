// The functions by which scans and scatters combine two rows.
#pragma once

#include "kernel.h"

// In the order of Combination in combining.py.
typedef enum {
  COMBINE_ADD,
  COMBINE_MULTIPLY,
  COMBINE_MAXIMUM,
  COMBINE_MINIMUM,
  COMBINE_REPLACE
} combination;

// `out` may be `a`. Integers wrap, and NaN wins.
typedef void combiner(void *out, const void *a, const void *b, int64_t count);

// For float32, float64, int32, int64 or uint64, and anything but COMBINE_REPLACE.
combiner *combiner_for(pc_dtype dtype, combination function) PC_SYMBOL(combiner_for);
