// Attention's two products, whose second factor and result are lines of a panel: a lane for each
// query. The first factor's entries are broadcast from where they lie, so it is not packed.
#pragma once

#include "dense/gemm/gemm_micro.h"
#include "nn/attention/attention.h"

typedef vf32 panel_line[TILE_VECTORS];

// result[r] = Σ a[r·row_step + t·term_step]·b[t], plus result[r]·decay if there is a decay.
typedef struct {
  const float *a;
  int64_t row_step, term_step, rows, terms;
  panel_line *b, *result;
  const vf32 *decay;
} panel_product;

// Only the first `vectors` of each line take part.
void multiply_panel(const panel_product *product, int vectors) PC_SYMBOL(multiply_panel);
