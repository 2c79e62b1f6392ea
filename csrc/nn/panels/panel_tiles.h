// One block of a product with panels, tile by tile.
#pragma once

#include "nn/panels/panels.h"

// out = clamp(alpha * scales * x @ weights + addend + residual)
typedef struct {
  int64_t rows, depth, columns;
  float_rows x, out;
  float_rows addend, residual; // either may have no data. The addend may be `out`, or one row
  const float *weights;
  const float *scales; // for each column, or NULL
  int64_t panel_step;
  int64_t ahead; // from `weights` to those of the next block, which are fetched meanwhile; or 0
  int64_t rows_above, rows_below; // that other calls multiply with the same weights
  float alpha;
  bool clamps;
  bounds limits;
} panel_block;

void multiply_panel_block(const panel_block *b) PC_SYMBOL(multiply_panel_block);
