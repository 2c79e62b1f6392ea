// Products with weights that are stored in panels, which every instruction set reads in place.
//
// A panel holds PANEL_WIDTH columns of the (in, out) matrix, row after row, so each of its rows is
// one cache line. Columns that the last panel lacks are 0.
#pragma once

#include "nn/activate.h"
#include "nn/products.h"

enum { PANEL_WIDTH = 16 }; // as in panels.py

// Dense rows, `step` floats apart.
typedef struct {
  float *data;
  int64_t step;
} float_rows;

PC_INLINE float_rows rows_from(float_rows m, int64_t row, int64_t column) {
  return (float_rows){m.data ? m.data + row * m.step + column : NULL, m.step};
}

// out = function(alpha * scales * x @ weights + bias + residual). The bytes of an element depend
// only on its row of x and its column of the weights.
typedef struct {
  int64_t rows, depth, columns;
  float_rows x, out, residual; // the last may have no data, and does not overlap `out`
  const float *panels;
  const float *scales, *bias; // for each column; either may be NULL
  float alpha;
  activation function;
  gemm_ending ending; // optional; it needs the scratch of a task
} panel_product;

// The same product for a block of `out`, whose `column` starts a panel.
panel_product panels_piece(const panel_product *p, int64_t row, int64_t column, int64_t rows,
                           int64_t columns) PC_SYMBOL(panels_piece);

void panels_serial(const panel_product *p, void *scratch) PC_SYMBOL(panels_serial);
void panels_parallel(const pc_job *job, const panel_product *p) PC_SYMBOL(panels_parallel);

// Stores an (in, out) matrix with any steps.
void store_panels(float *panels, matrix weights) PC_SYMBOL(store_panels);
