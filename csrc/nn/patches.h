// Gathering the patches that a convolution's output pixels read, as the rows of a matrix.
#pragma once

#include "nn/geometry.h"

// Whole rows of output pixels, from `top` to `bottom` in each image, counted in that order.
typedef struct {
  int64_t first_image, top, bottom, width;
} raster;

PC_INLINE place place_of(raster r, int64_t pixel) {
  const int64_t rows = r.bottom - r.top, row = pixel / r.width;
  return (place){r.first_image + row / rows, r.top + row % rows, pixel % r.width};
}

PC_INLINE place next_row(raster r, place at) {
  return at.y + 1 < r.bottom ? (place){at.image, at.y + 1, 0} : (place){at.image + 1, r.top, 0};
}

typedef struct {
  const pc_view *x;
  const int64_t *size, *stride, *padding, *dilation;
  raster pixels;
  int64_t offset, depth; // the bytes of an input pixel that belong to the group
  uint8_t fill;          // each byte of the padding
} patch_source;

#define GEOMETRY_OF(params) (params)->size, (params)->stride, (params)->padding, (params)->dilation

// Copies `bytes` from byte `first` of each of `count` patches, to rows that lie `step` apart.
void gather_patches(const patch_source *source, place at, int64_t count, int64_t first,
                    int64_t bytes, void *to, int64_t step) PC_SYMBOL(gather_patches);
