// The sum of the pixels of one run. It reads nothing after the run, nor before the row.
#pragma once

#include "simd/simd.h"

PC_INLINE vint load_integers(const void *row, int64_t x, pc_dtype type) {
  return type == PC_U8    ? i32_load_u8((const uint8_t *)row + x)
         : type == PC_U16 ? i32_load_u16((const uint16_t *)row + x)
                          : i32_load_i16((const int16_t *)row + x);
}

PC_INLINE double load_pixel(const void *row, int64_t x, pc_dtype type) {
  return type == PC_U8    ? ((const uint8_t *)row)[x]
         : type == PC_U16 ? ((const uint16_t *)row)[x]
         : type == PC_I16 ? ((const int16_t *)row)[x]
         : type == PC_F32 ? (double)((const float *)row)[x]
                          : ((const double *)row)[x];
}

// A mask of the last `count` of the 4-byte lanes.
PC_INLINE vint last_lanes(int64_t count) {
  static const int32_t HALF_SET[] = {0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};
  return v_load(HALF_SET + 8 - I32_LANES + count);
}

// The last vector ends with the run, and drops the lanes before it or already added.
PC_INLINE int64_t sum_integers(const void *row, int64_t x, int64_t stop, pc_dtype type) {
  enum { MOST_IN_INT32 = 1 << 15 };
  int64_t sum = 0;
  do {
    const int64_t end = pc_min(x + MOST_IN_INT32, stop);
    vint sums = v_zero();
    for (; end - x > I32_LANES; x += I32_LANES)
      sums = i32_add(sums, load_integers(row, x, type));
    sums = i32_add(sums, v_and(load_integers(row, end - I32_LANES, type), last_lanes(end - x)));
    int32_t lanes[I32_LANES];
    sums = i32_add(i32_evens(sums, sums), i32_odds(sums, sums));
    v_store(lanes, i32_add(i32_evens(sums, sums), i32_odds(sums, sums)));
    for (int block = 0; block < I32_LANES; block += 4)
      sum += lanes[block];
    x = end;
  } while (x < stop);
  return sum;
}

// Loads F32_LANES pixels and adds the last `count`.
PC_INLINE void add_floats(vf64 sums[2], const void *row, int64_t x, int64_t count, pc_dtype type) {
  vf64 low, high;
  if (type == PC_F32) {
    const vf32 pixels = f32_from_bits(v_and(v_load((const float *)row + x), last_lanes(count)));
    low = f64_from_f32_low(pixels), high = f64_from_f32_high(pixels);
  } else {
    const double *pixels = (const double *)row + x;
    low = f64_from_bits(v_and(v_load(pixels), last_lanes(2 * pc_max(count - F64_LANES, 0))));
    high =
        f64_from_bits(v_and(v_load(pixels + F64_LANES), last_lanes(2 * pc_min(count, F64_LANES))));
  }
  sums[0] = f64_add(sums[0], low), sums[1] = f64_add(sums[1], high);
}

PC_INLINE double sum_floats(const void *row, int64_t x, int64_t stop, pc_dtype type) {
  vf64 sums[2] = {f64_splat(0), f64_splat(0)};
  for (; stop - x > F32_LANES; x += F32_LANES)
    add_floats(sums, row, x, F32_LANES, type);
  add_floats(sums, row, stop - F32_LANES, stop - x, type);
  double lanes[F64_LANES], sum = 0;
  f64_store(lanes, f64_add(sums[0], sums[1]));
  for (int lane = 0; lane < F64_LANES; lane++)
    sum += lanes[lane];
  return sum;
}

PC_INLINE double sum_run(const void *row, int64_t start, int64_t stop, pc_dtype type) {
  if (stop >= I32_LANES)
    return type == PC_F32 || type == PC_F64 ? sum_floats(row, start, stop, type)
                                            : sum_integers(row, start, stop, type);
  double sum = 0;
  for (int64_t x = start; x < stop; x++)
    sum += load_pixel(row, x, type);
  return sum;
}
