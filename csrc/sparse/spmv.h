// The product of one block of sliced rows, for kernels that go on to use it while it is cached.
#pragma once

#include "simd/real.h"
#include "sparse/slices.h"

typedef struct {
  const real *values;
  const int32_t *words;
  real sign; // of the values' imaginary parts
} sliced;

// `sums` gets a number of `parts` reals for each of the block's rows.
void spmv_block(real *sums, const sliced *a, const block_start *block, const real *x, int parts)
    PC_SYMBOL(spmv_block);
