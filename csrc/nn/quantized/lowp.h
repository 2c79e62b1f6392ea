// The driver of 8-bit products: (a - a_zero) @ (b - b_zero) + bias, exactly.
//
// It multiplies the bytes as they are and takes the zero points off afterwards, with the sums of
// rows and columns, so a packed b does not depend on them. It fetches a few rows of a at a time, so
// a convolution needs no im2col buffer.
#pragma once

#include "nn/quantized/lowp_lanes.h"

typedef struct lowp lowp;

// Copies `count` terms from term `first`, of some rows of a or columns of b in one group. The
// copies lie `step` apart.
typedef void lowp_fetch(const lowp *p, int64_t group, int64_t line, int64_t lines, int64_t first,
                        int64_t count, uint8_t *to, int64_t step);

// A block of the result, before the zero points are taken off.
typedef struct {
  int64_t row, rows, column, columns;
  const int32_t *sums, *zeros, *constants;
  const uint32_t *row_sums; // NULL if all the `zeros` are 0
  int64_t sums_step;
} lowp_block;

// Whole vectors of bytes' worth of columns may be read.
PC_INLINE vint results_at(const lowp_block *b, int64_t row, int64_t column) {
  const vint sums =
      i32_add(v_load(b->sums + row * b->sums_step + column), v_load(b->constants + column));
  return b->row_sums
             ? i32_sub(sums, i32_mul(v_load(b->zeros + column), i32_splat(b->row_sums[row])))
             : sums;
}

PC_INLINE void store_results(int32_t *to, const lowp_block *b, int64_t row) {
  int64_t j = 0;
  for (; j + I32_LANES <= b->columns; j += I32_LANES)
    v_store(to + j, results_at(b, row, j));
  if (j < b->columns)
    store_some(to + j, results_at(b, row, j), 4 * (b->columns - j));
}

// There is one product for each group, of at most 2^23 terms. Columns are counted through all
// groups, for `b_zero`, `bias` and `store`.
struct lowp {
  const pc_job *job;
  const pc_view *a, *b, *a_zero, *b_zero, *bias; // the last may be NULL
  int64_t groups, rows, terms, columns;
  int64_t first_column, stop_column; // to make, of each group
  lowp_fetch *fetch_row;
  lowp_fetch *fetch_column; // NULL if b is a matrix of (terms, columns)
  void (*store)(const lowp *p, lowp_block block);
  // If results may not fit int32, this takes the place of `store`, and gets a run of one row.
  void (*store_wide)(const lowp *p, int64_t row, int64_t column, int64_t columns,
                     const int64_t *results);
  const void *context;
};

// These two look only at b, its lengths and `fetch_column`.
void lowp_prepare(const lowp *p, pc_needs *needs) PC_SYMBOL(lowp_prepare);
void lowp_pack(const lowp *p, void *packed) PC_SYMBOL(lowp_pack);

// `scratch` has the size that `lowp_prepare` asked for.
void lowp_multiply(const lowp *p, void *scratch) PC_SYMBOL(lowp_multiply);
