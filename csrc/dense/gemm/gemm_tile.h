// Multiplying a few rows of a with the panels of a block of b.
#pragma once

#include "dense/gemm/gemm_micro.h"
#include "dense/matrix.h"

enum {
  TALL_ROWS = 8, // of a tile one vector wide, which needs as many sums to keep the adders busy
  LINE = 64 / sizeof(real),
};

// Whether a tile can end in a part of a vector.
#if defined(PC_AVX512)
enum { HAS_MASKS = true };
#else
enum { HAS_MASKS = false };
#endif

// Tiles side by side.
typedef struct {
  const real *a, *b;
  int64_t a_row_step, a_step, b_step, panel_step;
  int64_t depth, panels;
  int64_t last_lanes; // of the last vector of a tile's row, that `out` has
  bool streams;       // b is read once, where it lies
  bool fetches;       // the next rows of a and of `out` may be far away
  real *out;
  const real *addend; // with dense rows, or NULL
  int64_t out_step, addend_step;
  real alpha, beta;
  const real *source; // where a lies, even if it was copied: the rows below it are fetched
  int64_t source_step;
} strip;

PC_INLINE vreal scaled_sum(vreal sum, vreal alpha, vreal addend, vreal beta) {
  return REAL(fma)(addend, beta, REAL(mul)(sum, alpha));
}

// Takes up to TILE_ROWS rows, or TALL_ROWS of one vector.
void gemm_tiles(const strip *s, int64_t rows, int64_t vectors) PC_SYMBOL(gemm_tiles);
