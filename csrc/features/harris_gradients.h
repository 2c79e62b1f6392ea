// Exact Sobel gradients of part of one row of an image, as floats.
#pragma once

#include "image.h"
#include "simd/simd.h"

enum {
  MAX_SIZE = 7,
  ROWS_AHEAD = 2, // to prefetch, since a tile's rows are too short for the hardware to follow
  CACHE_LINE = 64,
};

// From the centre outwards, for the sizes 3, 5 and 7.
static const float SMOOTHING[][4] = {{2, 1}, {6, 4, 1}, {20, 15, 6, 1}};
static const float SLOPE[][4] = {{0, 1}, {0, 2, 1}, {0, 5, 4, 1}};

typedef struct {
  int64_t start, stop;
} range;

typedef struct {
  float *smooth, *slope; // working lines: the source, filtered down its columns
  float *gx, *gy;        // written in whole vectors
} sobel_lines;

PC_INLINE range widened(range r, int64_t by) { return (range){r.start - by, r.stop + by}; }
PC_INLINE range inside(range r, int64_t length) {
  return (range){pc_max(r.start, 0), pc_min(r.stop, length)};
}

// Fills what lies beyond the image of a line that starts at the first of the `columns`.
PC_INLINE void reflect(float *line, range columns, int64_t width) {
  for (int64_t x = columns.start; x < 0; x++)
    line[x - columns.start] = line[pc_border_index(x, width, PC_REFLECT101) - columns.start];
  for (int64_t x = width; x < columns.stop; x++)
    line[x - columns.start] = line[pc_border_index(x, width, PC_REFLECT101) - columns.start];
}

// Exact, so it may be fused.
PC_INLINE vf32 weigh(vf32 value, float weight, vf32 sum) {
  return weight == 1 ? f32_add(value, sum) : f32_fma(value, f32_splat(weight), sum);
}

PC_INLINE void taps_down(const uint8_t *const *rows, int64_t x, int radius, float *smooth,
                         float *slope) {
  vf32 even = {0}, odd = {0};
  for (int i = radius; i > 0; i--) {
    const vf32 above = f32_from_i32(i32_load_u8(rows[radius - i] + x));
    const vf32 below = f32_from_i32(i32_load_u8(rows[radius + i] + x));
    const vf32 sum = f32_add(below, above), rise = f32_sub(below, above);
    even = i == radius ? sum : weigh(sum, SMOOTHING[radius - 1][i], even);
    odd = i == radius ? rise : weigh(rise, SLOPE[radius - 1][i], odd);
  }
  const vf32 centre = f32_from_i32(i32_load_u8(rows[radius] + x));
  f32_store(smooth + x, weigh(centre, SMOOTHING[radius - 1][0], even));
  f32_store(slope + x, odd);
}

PC_INLINE void sobel_row(const pc_view *src, int64_t y, range columns, sobel_lines work,
                         int radius) {
  const range wanted = widened(columns, radius), read = inside(wanted, src->shape[1]);
  const int64_t count = read.stop - read.start, skipped = read.start - wanted.start;
  const uint8_t *rows[MAX_SIZE];
  uint8_t narrow[MAX_SIZE][F32_LANES];
  for (int i = 0; i <= 2 * radius; i++) {
    const int64_t row = pc_border_index(y + i - radius, src->shape[0], PC_REFLECT101);
    rows[i] = (const uint8_t *)pc_row(src, row) + read.start;
    if (count < F32_LANES) {
      copy_short(memset(narrow[i], 0, F32_LANES), rows[i], count);
      rows[i] = narrow[i];
    }
  }
  for (int64_t x = 0; x < count + CACHE_LINE; x += CACHE_LINE)
    __builtin_prefetch((void *)((uintptr_t)rows[2 * radius] + ROWS_AHEAD * src->stride[0] + x));
  for (int64_t x = 0; x < count - F32_LANES; x += F32_LANES)
    taps_down(rows, x, radius, work.smooth + skipped, work.slope + skipped);
  taps_down(rows, pc_max(count - F32_LANES, 0), radius, work.smooth + skipped,
            work.slope + skipped);
  reflect(work.smooth, wanted, src->shape[1]);
  reflect(work.slope, wanted, src->shape[1]);

  for (int64_t x = 0; x < columns.stop - columns.start; x += F32_LANES) {
    const float *smooth = work.smooth + radius + x, *slope = work.slope + radius + x;
    vf32 gx = {0}, gy = {0};
    for (int i = radius; i > 0; i--) {
      const vf32 rise = f32_sub(f32_load(smooth + i), f32_load(smooth - i));
      const vf32 sum = f32_add(f32_load(slope + i), f32_load(slope - i));
      gx = i == radius ? rise : weigh(rise, SLOPE[radius - 1][i], gx);
      gy = i == radius ? sum : weigh(sum, SMOOTHING[radius - 1][i], gy);
    }
    f32_store(work.gx + x, gx);
    f32_store(work.gy + x, weigh(f32_load(slope), SMOOTHING[radius - 1][0], gy));
  }
}

PC_FUNCTION(harris_gradients, const pc_view *src, int64_t y, range columns, const sobel_lines *work,
            int size) {
  if (size == 3)
    sobel_row(src, y, columns, *work, 1);
  else if (size == 5)
    sobel_row(src, y, columns, *work, 2);
  else
    sobel_row(src, y, columns, *work, 3);
}
