// The transforms of Winograd's F(4, 5) at the points 0, ±1, ±2, ±1/2 and infinity.
//
// The first point meets only the first of the five taps, and the last point only the last, so
// shorter filters leave them out. A longer filter is cut into pieces that lie four taps apart, as
// the tiles do, so that a piece meets the terms of a later tile and they are made only once.
#pragma once

#include "nn/arithmetic.h"
#include "nn/conv/winograd.h"

enum { LINE_TILE = 4, PIECE_TAPS = 5, POINTS = 8 };

// A filter as pieces, after `lead` taps of 0.
typedef struct {
  int64_t taps, lead, pieces, whole; // those that have their last tap
} line_filter;

PC_INLINE line_filter line_filter_of(int64_t taps) {
  const int64_t lead = taps % LINE_TILE != 1;
  return (line_filter){taps, lead, pc_divide_up(lead + taps - 1, LINE_TILE),
                       (lead + taps - 1) / LINE_TILE};
}

// How many pieces, from the first, have a weight at a point.
PC_INLINE int64_t pieces_at(line_filter f, int point) {
  return point == 0 ? !f.lead : point < POINTS - 1 ? f.pieces : f.whole;
}

PC_INLINE int64_t products_before(line_filter f, int point) {
  return point == 0        ? 0
         : point == POINTS ? !f.lead + (POINTS - 2) * f.pieces + pieces_at(f, POINTS - 1)
                           : !f.lead + (point - 1) * f.pieces;
}

PC_INLINE void transform_line_inputs(const vf32 d[POINTS], vf32 terms[POINTS]) {
  const vf32 even[] = {plus(d[4], -4.25f, f32_add(d[2], d[6])),
                       plus(d[4], -1.25f, plus(d[2], 0.25f, d[6])),
                       plus(d[4], -5, plus(d[2], 4, d[6]))};
  const vf32 odd[] = {plus(d[3], -4.25f, f32_add(d[1], d[5])),
                      plus(d[3], -1.25f, plus(d[1], 0.25f, d[5])),
                      plus(d[3], -5, plus(d[1], 4, d[5]))};
  terms[0] = plus(f32_sub(d[4], d[2]), 5.25f, f32_sub(d[0], d[6]));
  terms[1] = f32_add(even[0], odd[0]), terms[2] = f32_sub(even[0], odd[0]);
  terms[3] = plus(odd[1], 2, even[1]), terms[4] = plus(odd[1], -2, even[1]);
  terms[5] = plus(odd[2], 0.5f, even[2]), terms[6] = plus(odd[2], -0.5f, even[2]);
  terms[7] = plus(f32_sub(d[3], d[5]), 5.25f, f32_sub(d[7], d[1]));
}

PC_INLINE void transform_line_weights(const vf32 g[PIECE_TAPS], vf32 *terms, int step) {
  static const float points[] = {1, 2, 0.5f}, scales[] = {-2.f / 9, 1.f / 90, 32.f / 45};
  terms[0] = g[0], terms[(POINTS - 1) * step] = g[4];
  UNROLLED_FOR (int i = 0; i < 3; i++) {
    const float point = points[i], square = point * point;
    const vf32 even = plus(plus(g[4], square, g[2]), square, g[0]), odd = plus(g[3], square, g[1]);
    terms[(2 * i + 1) * step] = f32_times(plus(odd, point, even), scales[i]);
    terms[(2 * i + 2) * step] = f32_times(plus(odd, -point, even), scales[i]);
  }
}

// About the largest result that these products would give, if none cancelled another.
PC_INLINE vf32 size_of_line_products(const vf32 m[POINTS]) {
  vf32 pairs[POINTS / 2];
  UNROLLED_FOR (int i = 0; i < POINTS / 2; i++)
    pairs[i] = f32_add(f32_abs(m[2 * i + 1]), f32_abs(m[(2 * i + 2) % POINTS]));
  return f32_times(f32_add(plus(pairs[1], 8, pairs[0]), f32_add(pairs[2], pairs[3])), 0.25f);
}

PC_INLINE void transform_line_products(const vf32 m[POINTS], vf32 results[LINE_TILE]) {
  const vf32 sums[] = {f32_add(m[1], m[2]), f32_add(m[3], m[4]), f32_add(m[5], m[6])};
  const vf32 gaps[] = {f32_sub(m[1], m[2]), f32_sub(m[3], m[4]), f32_sub(m[5], m[6])};
  results[0] = f32_add(f32_add(m[0], sums[0]), f32_add(sums[1], sums[2]));
  results[1] = plus(gaps[2], 0.5f, plus(gaps[1], 2, gaps[0]));
  results[2] = plus(sums[2], 0.25f, plus(sums[1], 4, sums[0]));
  results[3] = plus(gaps[2], 0.125f, plus(gaps[1], 8, f32_add(gaps[0], m[7])));
}
