// The driver of 8-bit products: (a - a_zero) @ (b - b_zero) + bias, exact modulo 2^32.
//
// It multiplies the bytes as they are and takes the zero points off afterwards, with the sums of
// rows and columns, so a packed b does not depend on them. It fetches a few rows of a at a time, so
// a convolution needs no im2col buffer.
#pragma once

#include "nn/lowp_lanes.h"

typedef struct lowp lowp;

// Copies `count` terms of a row of a, or of a column of b, from term `first` of group `group`.
typedef void lowp_fetch(const lowp *p, int64_t group, int64_t line, int64_t first, int64_t count,
                        uint8_t *to);

// There is one product for each group. Columns are counted through all groups, for `b_zero`, `bias`
// and `store`.
struct lowp {
  const pc_job *job;
  const pc_view *a, *b, *a_zero, *b_zero, *bias; // the last may be NULL
  int64_t groups, rows, terms, columns;
  int64_t first_column, stop_column; // to make, of each group
  lowp_fetch *fetch_row;
  lowp_fetch *fetch_column; // NULL if b is a matrix of (terms, columns)
  // Takes part of a row of the result. Whole vectors of bytes' worth of `sums` may be read.
  void (*store)(const lowp *p, int64_t row, int64_t column, int64_t count, const int32_t *sums);
  const void *context;
};

// These two look only at b, its lengths and `fetch_column`.
void lowp_prepare(const lowp *p, pc_needs *needs) PC_SYMBOL(lowp_prepare);
void lowp_pack(const lowp *p, void *packed) PC_SYMBOL(lowp_pack);

// `scratch` has the size that `lowp_prepare` asked for.
void lowp_multiply(const lowp *p, void *scratch) PC_SYMBOL(lowp_multiply);
