// A symmetric, separable filter. The job's second and third inputs are its vertical and horizontal
// taps, from the centre outwards: floats of the lanes' type, or Q15 for int16 lanes.
#pragma once

#include "image/filters/lanes.h"

enum { FRACTION_BITS = 6 }; // of pixels in int16 lanes

PC_INLINE vint weighed(pc_dtype lanes, vint value, vint tap) {
  return lanes == PC_I16 ? i16_mul_q15(value, tap) : lanes_mul(lanes, value, tap);
}

PC_INLINE vint add_weighed(pc_dtype lanes, pc_dtype pixels, vint sum, vint value, vint tap) {
  return lanes == PC_I16 ? i16_add(sum, weighed(lanes, value, tap))
                         : lanes_mul_add(lanes, pixels, value, tap, sum);
}

PC_INLINE vint without_fraction(vint a) {
  return i16_mul_q15(a, i16_splat(32768 >> FRACTION_BITS));
}

// Tap k of four vectors lies at ring[k] + offset, or without a ring at line + k * offset.
PC_INLINE void fold_block(pc_dtype lanes, pc_dtype pixels, vint sums[], const char *taps,
                          int64_t radius, char *const *ring, const char *line, int64_t offset) {
  const int size = lane_size(lanes);
  const char *centre = ring ? ring[radius] + offset : line + radius * offset;
  for (int v = 0; v < 4; v++)
    sums[v] = weighed(lanes, v_load(centre + v * VECTOR_BYTES), lanes_splat(lanes, taps));
  for (int64_t k = 1; k <= radius; k++) {
    const char *before = ring ? ring[radius - k] + offset : centre - k * offset;
    const char *after = ring ? ring[radius + k] + offset : centre + k * offset;
    const vint tap = lanes_splat(lanes, taps + k * size);
    for (int v = 0; v < 4; v++) {
      const vint pair =
          lanes_add(lanes, v_load(before + v * VECTOR_BYTES), v_load(after + v * VECTOR_BYTES));
      sums[v] = add_weighed(lanes, pixels, sums[v], pair, tap);
    }
  }
}

PC_INLINE void store_blurred(pc_dtype pixels, char *out, int64_t i, vint sums[4]) {
  for (int v = 0; v < 4; v++)
    if (pixels == PC_U8)
      sums[v] = i32_round_f32(f32_from_bits(sums[v]));
    else
      v_store(out + 4 * i + v * VECTOR_BYTES, sums[v]);
  if (pixels == PC_U8)
    v_store(out + i, u8_from_i32(sums[0], sums[1], sums[2], sums[3]));
}

// Filters a row of integers in float32: across first and then down, since rounding makes the result
// depend on that order.
PC_INLINE void separable_row(const stencil_row *given, pc_dtype pixels) {
  const stencil_row row = *given;
  const pc_job *job = row.context;
  const char *vertical = job->in[1]->data, *horizontal = job->in[2]->data;
  if (!row.ring)
    __builtin_unreachable(); // or each tap asks again
  const char *source = pixels == PC_U8 ? row.work : row.source;
  if (pixels == PC_U8)
    widen_source(&row, PC_F32, PC_U8, row.work);
  char *newest = ring_at(&row, row.height - 1, 0, 4);
  for (int64_t i = 0; i < row.count; i += STENCIL_BLOCK) {
    fetch(row.next_source, i, 1);
    fetch(row.next_out, i, 1);
    vint sums[4];
    fold_block(PC_F32, pixels, sums, horizontal, row.width / 2, NULL, source + 4 * i,
               4 * row.channels);
    for (int v = 0; v < 4; v++)
      v_store(newest + 4 * i + v * VECTOR_BYTES, sums[v]);
    if (row.out) {
      fold_block(PC_F32, pixels, sums, vertical, row.height / 2, row.ring, NULL, 4 * (row.at + i));
      store_blurred(pixels, row.out, i, sums);
    }
  }
}
