// Images are (H, W) or (H, W, C), with dense rows.
#pragma once

#include "kernel.h"

// In the order of pycompute.BorderMode.
typedef enum { PC_REFLECT101, PC_REPLICATE, PC_CONSTANT, PC_REFLECT, PC_WRAP } pc_border;

PC_INLINE int pc_channels(const pc_view *image) { return image->ndim > 2 ? image->shape[2] : 1; }

PC_INLINE int pc_pixel_size(const pc_view *image) { return pc_channels(image) * image->itemsize; }

// The index inside [0, length) that any index stands for, or -1 for the border value.
PC_INLINE int64_t pc_border_index(int64_t index, int64_t length, pc_border border) {
  if (index >= 0 && index < length)
    return index;
  if (border == PC_CONSTANT)
    return -1;
  if (border == PC_REPLICATE || length == 1)
    return pc_clamp(index, 0, length - 1);
  if (border == PC_WRAP)
    return index < 0 ? length - 1 - ~index % length : index % length;
  const int64_t repeats_edge = border == PC_REFLECT, period = 2 * (length - 1 + repeats_edge);
  index = index < 0 ? -index - repeats_edge : index;
  if (index >= period)
    index %= period;
  return index < length ? index : period - repeats_edge - index;
}
