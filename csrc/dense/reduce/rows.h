// The driver of gemv and reduce: folds each of many lines of numbers into one result.
//
// A line is cut into blocks, which vector code folds. Their results are merged in order, with
// compensated sums. Few long lines are first cut into segments, which threads share.
#pragma once

#include "dense/matrix.h"

typedef enum {
  FOLD_SUM,
  FOLD_SQUARES,
  FOLD_DOT,   // with the weights
  FOLD_LEAST, // NaN is the least of all
  FOLD_PLACE, // where the least first stands
} fold;

typedef enum {
  LINES_IN_GROUPS, // the lanes run along a line, and a vector of lines is folded at a time
  LINES_SINGLY,    // the same for long lines, of which a few distant ones are read at once
  LINES_ACROSS,    // each lane has a line of its own, since neighbouring lines are adjacent
} line_order;

// The operands of the batch. The last one is the result.
enum { LINES, WEIGHTS, ADDENDS };

typedef struct {
  fold kind;
  line_order order;
  int64_t length, step, weight_step;
  bool greatest; // instead of the least
  bool mean;
  bool adds; // a dot gives alpha * sum, and with this also beta * addend
  real alpha, beta;
  const batch *all; // of lines; those of a run share their weights
} folding;

// One block of some lines.
typedef struct {
  const real *data, *weights;
  int64_t count, length;
  int64_t line_step, step, weight_step;
  bool greatest;
  bool wide;      // the whole shape has many lines, so LINES_ACROSS reads distant elements together
  real *extremes; // what FOLD_PLACE looks for in each line; LINES_SINGLY finds them itself
} line_block;

enum {
  BLOCK_ALONG = 512 * REAL_LANES,
  LONG_LINE = 32 * REAL_LANES, // from here on, folding the lanes costs little beside the rest
};

PC_INLINE int64_t step_of(const batch_run *run, int operand) {
  return run->stride[operand] / (int64_t)sizeof(real);
}

// Writes a result for each line, and anything up to the next whole vector.
void fold_block(fold kind, line_order order, const line_block *block, real *results)
    PC_SYMBOL(fold_block);

// The order for lines whose own axis is the dense one.
PC_INLINE line_order order_along(fold kind, int64_t length) {
  const bool plain = kind != FOLD_DOT && kind != FOLD_PLACE;
  return length >= (plain ? LONG_LINE / 4 : LONG_LINE) ? LINES_SINGLY : LINES_IN_GROUPS;
}

void fold_lines(const pc_job *job, const folding *f) PC_SYMBOL(fold_lines);
void prepare_folding(const pc_job *job, pc_needs *needs) PC_SYMBOL(prepare_folding);
