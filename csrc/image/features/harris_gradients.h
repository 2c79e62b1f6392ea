// Exact Sobel gradients of part of one row of an image, as floats.
#pragma once

#include "image/features/sobel.h"
#include "image/image.h"

enum {
  ROWS_AHEAD = 2, // to prefetch, since a tile's rows are too short for the hardware to follow
  CACHE_LINE = 64,
};

typedef struct {
  int64_t start, stop;
} range;

typedef struct {
  int16_t *smooth, *slope; // working lines: the source, filtered down its columns
  float *gx, *gy;          // written in pairs of vectors
} sobel_lines;

PC_INLINE range widened(range r, int64_t by) { return (range){r.start - by, r.stop + by}; }
PC_INLINE range inside(range r, int64_t length) {
  return (range){pc_max(r.start, 0), pc_min(r.stop, length)};
}

// Fills what lies beyond the image of a line that starts at the first of the `columns`.
PC_INLINE void reflect(void *line, int itemsize, range columns, int64_t width) {
  char *origin = (char *)line - columns.start * itemsize;
  for (int64_t x = columns.start; x < 0; x++)
    memcpy(origin + x * itemsize, origin + pc_border_index(x, width, PC_REFLECT101) * itemsize,
           itemsize);
  for (int64_t x = width; x < columns.stop; x++)
    memcpy(origin + x * itemsize, origin + pc_border_index(x, width, PC_REFLECT101) * itemsize,
           itemsize);
}

// Stores a * weight + b, which may need more than 16 bits.
PC_INLINE void store_weighed(float *to, vint a, int weight, vint b) {
  const vint weights = i32_splat(1 << 16 | weight);
  a = v_spread(a), b = v_spread(b);
  f32_store(to, f32_from_i32(i16_dot(i16_zip0(a, b), weights)));
  f32_store(to + F32_LANES, f32_from_i32(i16_dot(i16_zip1(a, b), weights)));
}

PC_INLINE void store_floats(float *to, vint a) {
  int16_t lanes[I16_LANES]; // which compilers keep in the register
  v_store(lanes, a);
  f32_store(to, f32_from_i32(i32_load_i16(lanes)));
  f32_store(to + F32_LANES, f32_from_i32(i32_load_i16(lanes + I32_LANES)));
}

PC_INLINE void sobel_row(const pc_view *src, int64_t y, range columns, sobel_lines work, int size) {
  const int radius = size / 2;
  const range wanted = widened(columns, radius), read = inside(wanted, src->shape[1]);
  const int64_t count = read.stop - read.start, skipped = read.start - wanted.start;
  const uint8_t *rows[MOST_TAPS];
#pragma GCC unroll 7
  for (int i = 0; i < size; i++) {
    const int64_t row = pc_border_index(y + i - radius, src->shape[0], PC_REFLECT101);
    rows[i] = (const uint8_t *)pc_row(src, row) + read.start;
  }
  for (int64_t x = 0; x < count + CACHE_LINE; x += CACHE_LINE)
    __builtin_prefetch((void *)((uintptr_t)rows[size - 1] + ROWS_AHEAD * src->stride[0] + x));
  filter_columns(size, rows, count, work.smooth + skipped, work.slope + skipped);
  reflect(work.smooth, sizeof(int16_t), wanted, src->shape[1]);
  reflect(work.slope, sizeof(int16_t), wanted, src->shape[1]);

  for (int64_t x = 0; x < columns.stop - columns.start; x += I16_LANES) {
    vint smoothed[MOST_TAPS], differenced[MOST_TAPS];
    const vint *s = load_taps(size, smoothed, work.smooth + radius + x);
    const vint *d = load_taps(size, differenced, work.slope + radius + x);
    if (size < 7) {
      const vint gx = differentiate(size, s), gy = smooth(size, d);
      store_floats(work.gx + x, gx);
      store_floats(work.gy + x, gy);
      continue;
    }
    // [5 4 1] is 4 * [1 1 0] + [1 0 1], and [20 15 6 1] is 5 * [4 3 1 0] + [0 0 1 1].
    const vint near = i16_add(i16_shl(d[0], 2), times(sum_at(d, 1), 3));
    store_weighed(work.gx + x, i16_add(rise_at(s, 1), rise_at(s, 2)), 4,
                  i16_add(rise_at(s, 1), rise_at(s, 3)));
    store_weighed(work.gy + x, i16_add(near, sum_at(d, 2)), 5, i16_add(sum_at(d, 2), sum_at(d, 3)));
  }
}

PC_FUNCTION(harris_gradients, const pc_view *src, int64_t y, range columns, const sobel_lines *work,
            int size) {
  if (size == 3)
    sobel_row(src, y, columns, *work, 3);
  else if (size == 5)
    sobel_row(src, y, columns, *work, 5);
  else
    sobel_row(src, y, columns, *work, 7);
}
