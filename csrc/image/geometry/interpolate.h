// Turning interior points into pixels.
#pragma once

#include "image/geometry/blocks.h"
#include "image/geometry/points.h"

// What the offsets of points count from.
typedef struct {
  const char *origin;
  int64_t stride;
  int pixel_size;
  pc_dtype dtype;
} raster;

// Writes the whole groups from pixel `start` to `stop` of a run. The first goes to `out`.
typedef void interpolator(char *out, const raster *source, const points *run, int start, int stop);

interpolator pick_nearest PC_SYMBOL(pick_nearest);
interpolator mix_bytes PC_SYMBOL(mix_bytes);
interpolator mix_words PC_SYMBOL(mix_words); // uint16 and int16
interpolator mix_halves PC_SYMBOL(mix_halves);
interpolator mix_singles PC_SYMBOL(mix_singles);
interpolator mix_doubles PC_SYMBOL(mix_doubles);

typedef struct {
  interpolator *interpolate;
  int bytes_loaded; // from each offset
} method;

PC_INLINE method method_for(pc_dtype dtype, int size, split how) {
  if (how == SPLIT_NEAREST)
    return (method){pick_nearest, size == 1 ? 1 : pc_max(size, 4)};
  switch (dtype) {
  case PC_U8:
    return (method){mix_bytes, size <= 2 ? 4 : size <= 4 ? 8 : 2 * size + (size < 8 ? 12 : 8)};
  case PC_U16:
  case PC_I16:
  case PC_F16:
    return (method){dtype == PC_F16 ? mix_halves : mix_words, size == 2   ? 4
                                                              : size <= 8 ? BLOCK
                                                                          : 2 * size + 8};
  case PC_F32:
    return (method){mix_singles, size == 4 ? 8 : size + pc_max(size, BLOCK)};
  case PC_F64:
    return (method){mix_doubles, 2 * size};
  default:
    __builtin_trap();
  }
}

// The row under each point's. Hiding the sum keeps the compiler from spending an addition on each
// pixel to share its offset.
PC_INLINE const char *row_below(const raster *source) {
  const char *below = source->origin + source->stride;
  __asm__("" : "+r"(below));
  return below;
}

// For `count` points whose pixels start at `out`.
PC_INLINE void prefetch_points(const char *out, const char *origin, const int32_t *offsets,
                               lookahead ahead, int count, int size) {
  for (int k = 0; k < count; k += size == 1 ? 16 : size <= 4 ? 8 : size <= 16 ? 4 : 2) {
    prefetch(origin, ahead.source + offsets[k]);
    prefetch(out, ahead.out + k * size);
  }
}

// Lane k of each block, in all of its lanes.
PC_INLINE vint spread(vint a, int k) {
  return u8_lookup(a, i32_splat(0x03020100 + k * 0x04040404));
}
