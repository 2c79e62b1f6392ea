// What the bilateral filter's kernels share: the round window, and rows with their borders.
#pragma once

#include <string.h>

#include "image/image.h"

// Unrolled early, so that arrays of vectors stay in registers.
#define UNROLLED(k, count) _Pragma("GCC unroll 8") for (int k = 0; k < (count); k++)

// How far the window reaches sideways, `dy` rows from its centre.
PC_INLINE int half_width(int radius, int dy) {
  int dx = radius;
  while (dx * dx + dy * dy > radius * radius)
    dx--;
  return dx;
}

// Copies the pixels from `start` to `stop` of row `y`. Any of them may lie in the border.
static inline void gather_row(char *to, const pc_view *image, int64_t y, int64_t start,
                              int64_t stop) {
  const int64_t size = pc_pixel_size(image), width = image->shape[1];
  const char *row = pc_row(image, pc_border_index(y, image->shape[0], PC_REFLECT101));
  for (int64_t x = start, run; x < stop; x += run) {
    run = x >= 0 && x < width ? pc_min(stop, width) - x : 1;
    memcpy(to + (x - start) * size, row + pc_border_index(x, width, PC_REFLECT101) * size,
           run * size);
  }
}
