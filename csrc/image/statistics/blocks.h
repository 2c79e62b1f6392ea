// Reads an image of any type and any number of channels in raster order, as dense blocks of the
// type that a kernel works in. A block is a stack of periods, each of whole pixels, so a vector
// that moves down the stack keeps its channels. Blocks depend on the image's shape alone.
#pragma once

#include "image/image.h"

typedef struct {
  const pc_view *image;
  pc_dtype type;
  int size;       // of that type
  int step;       // the values that a kernel reads at once; the last may stick out of a period
  int64_t period; // values
  int64_t rows;   // the periods in a whole block; it is even
  int64_t blocks;
} block_plan;

typedef struct {
  const char *data;
  int64_t pixels;
  int64_t rows; // an even number, for which the pixels are padded with copies of the first
} block;

// A block has at least `least_rows`, and about `bytes` where that leaves room.
block_plan plan_blocks(const pc_view *image, pc_dtype type, int size, int step, int64_t least_rows,
                       int64_t bytes) PC_SYMBOL(plan_blocks);

PC_INLINE int64_t buffer_bytes(const block_plan *plan) {
  return pc_round_up((plan->rows * plan->period + plan->step) * plan->size, PC_ALIGNMENT);
}

// Copies into the buffer only what cannot be read where it lies.
block read_block(const block_plan *plan, int64_t index, char *buffer) PC_SYMBOL(read_block);
