// What the means of rectangles share.
#pragma once

#include "image/filters/two_pass.h"
#include "image/filters/walk.h"

// Along a long side, runs of about its square root are combined first, and each serves several
// outputs. A side is `runs` runs of `run` elements, and then single ones.
typedef struct {
  int64_t length, run, runs;
} side;

PC_INLINE side split_side(int64_t length) {
  const int64_t run = length > 7 ? (int64_t)__builtin_sqrtf(length) : 1;
  return (side){length, run, run > 1 ? (uint32_t)length / (uint32_t)run : 0};
}

// Each kept vector has taken in one row fewer than the one before it.
PC_INLINE vint sum_down(pc_dtype lanes, vint kept[], int size, vint newest) {
  const vint sum = lanes_add(lanes, kept[0], newest);
  for (int k = 0; k < size - 1; k++)
    kept[k] = k < size - 2 ? lanes_add(lanes, kept[k + 1], newest) : newest;
  return sum;
}

enum { ACROSS_VECTORS = ACROSS_BYTES / VECTOR_BYTES };

// Adds `count` steps that lie `apart` bytes from each other.
PC_INLINE void take(pc_dtype lanes, vint sums[], bool first, const char *source, int64_t count,
                    int64_t apart) {
  if (first)
    UNROLLED (v, ACROSS_VECTORS)
      sums[v] = v_load(source + v * VECTOR_BYTES);
  for (int64_t k = first; k < count; k++)
    UNROLLED (v, ACROSS_VECTORS)
      sums[v] = lanes_add(lanes, sums[v], v_load(source + k * apart + v * VECTOR_BYTES));
}

// Leaves in `spare` the runs under `bytes` of sums.
PC_INLINE void sum_runs(pc_dtype lanes, const two_pass_line *line, side across, int64_t bytes) {
  const int64_t last_run = (line->width - across.run) * line->pixel;
  for (int64_t at = 0; at < bytes + last_run && across.runs; at += ACROSS_BYTES) {
    vint sums[ACROSS_VECTORS];
    take(lanes, sums, true, line->source + at, across.run, line->pixel);
    UNROLLED (v, ACROSS_VECTORS)
      v_store(line->spare + at + v * VECTOR_BYTES, sums[v]);
  }
}

PC_INLINE void sum_side(pc_dtype lanes, vint sums[], const two_pass_line *line, side across,
                        int64_t at) {
  const int64_t pixel = line->pixel, done = across.runs * across.run;
  if (!across.runs)
    return take(lanes, sums, true, line->source + at, line->width, pixel);
  take(lanes, sums, true, line->spare + at, across.runs, across.run * pixel);
  take(lanes, sums, false, line->source + at + done * pixel, line->width - done, pixel);
}

// Division of a sum by an area, with ties rounded up, as a multiplication and a shift.
typedef struct {
  vint half, factor;
  int shift;
} divider;

// The area is at least 2. In int32 lanes, any sum below 2^31 is divided exactly.
PC_INLINE divider make_divider(pc_dtype lanes, int64_t area) {
  const int shift = 63 - __builtin_clzll(area - 1), bits = lane_size(lanes) * 8;
  const int64_t factor = pc_divide_up((int64_t)1 << (bits + shift), area);
  return lanes == PC_I16 ? (divider){i16_splat(area / 2), i16_splat((int16_t)factor), shift}
                         : (divider){i32_splat(area / 2), i32_splat((int32_t)factor), shift};
}

PC_INLINE vint divided(pc_dtype lanes, vint sum, divider area) {
  return lanes == PC_I16 ? u16_shr(u16_mulhi(i16_add(sum, area.half), area.factor), area.shift)
                         : u32_shr(u32_mulhi(i32_add(sum, area.half), area.factor), area.shift);
}
