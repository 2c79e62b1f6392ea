// The geometry of a sliding window over NHWC arrays.
#pragma once

#include "kernel.h"

// Members of a kernel's parameters: pairs are (h, w), and padding is (top, left, bottom, right).
#define GEOMETRY_MEMBERS int64_t size[2], stride[2], padding[4], dilation[2]
#define GEOMETRY_FIELDS(type)                                                                      \
  PC_FIELD(type, size), PC_FIELD(type, stride), PC_FIELD(type, padding), PC_FIELD(type, dilation)

typedef struct {
  int64_t image, y, x;
} place;

// How many of `size` taps, `dilation` apart, lie less than `distance` from the first.
PC_INLINE int64_t taps_within(int64_t distance, int64_t size, int64_t dilation) {
  return distance <= 0                      ? 0
         : distance > (size - 1) * dilation ? size
                                            : pc_divide_up(distance, dilation);
}

PC_INLINE void *pixel_at(const pc_view *view, int64_t image, int64_t y, int64_t x) {
  return (char *)pc_row(view, image) + y * view->stride[1] + x * view->stride[2];
}
