// The step of the distance transform that works along one row.
//
// A pixel's height is its distance to the nearest zero in its own column. Its site is a column c
// for which `height[c]^2 + (x - c)^2` is least, and that sum is the square of its distance.
#pragma once

#include "simd/simd.h"

enum {
  BLOCK = U8_LANES,       // pixels that are searched together
  NO_HEIGHT = UINT16_MAX, // of a column without a zero
  // Trying every column this near takes about as long as finding the sites of a block.
  NEAR = 48,
  MARGIN = 64, // at least NEAR and a vector
};

// Rows are padded to whole blocks with copies of their last pixel, which change no distance.
typedef struct {
  int64_t width, blocks;
  const uint32_t *squares; // of offsets on either side of 0, up to a padded row and a margin
  uint16_t *heights;       // the caller fills these
  uint16_t *near_squares;  // of the heights, saturated
  uint32_t *far_squares;   // of the heights
  int32_t *sites;          // of each block's first pixel
  bool *far;               // for each block, whether the last row had a distance over NEAR
} distance_row;

int64_t distance_row_scratch(int64_t width) PC_SYMBOL(distance_row_scratch);

distance_row start_distance_rows(int64_t width, const uint32_t *squares, void *scratch)
    PC_SYMBOL(start_distance_rows);

// At least one column must have a height.
void write_distance_row(const distance_row *row, float *out) PC_SYMBOL(write_distance_row);
