// The one-dimensional transforms of Winograd's F(2, 3) and F(4, 3), at the points 0, ±1 and ±2.
// Each reads and writes vectors that lie `step` apart, and may work in place.
#pragma once

#include "simd/simd.h"

enum { MOST_SIDE = 6 };

// a * factor + b
PC_INLINE vf32 plus(vf32 a, float factor, vf32 b) { return f32_fma(a, f32_splat(factor), b); }

// `tile` + 2 inputs to as many terms.
PC_INLINE void transform_inputs(vf32 *v, int step, int tile) {
  const vf32 d0 = v[0], d1 = v[step], d2 = v[2 * step], d3 = v[3 * step];
  if (tile == 2) {
    v[0] = f32_sub(d0, d2), v[step] = f32_add(d1, d2);
    v[2 * step] = f32_sub(d2, d1), v[3 * step] = f32_sub(d1, d3);
    return;
  }
  const vf32 d4 = v[4 * step], d5 = v[5 * step];
  const vf32 even = plus(d2, -4, d4), odd = plus(d1, -4, d3);
  const vf32 even_gap = f32_sub(d4, d2), odd_gap = f32_sub(d3, d1);
  v[0] = plus(d0, 4, plus(d2, -5, d4));
  v[step] = f32_add(even, odd), v[2 * step] = f32_sub(even, odd);
  v[3 * step] = plus(odd_gap, 2, even_gap), v[4 * step] = plus(odd_gap, -2, even_gap);
  v[5 * step] = plus(d1, 4, plus(d3, -5, d5));
}

// 3 weights to `tile` + 2 terms.
PC_INLINE void transform_weights(vf32 *v, int step, int tile) {
  const vf32 g0 = v[0], g1 = v[step], g2 = v[2 * step], ends = f32_add(g0, g2);
  const vf32 scale = f32_splat(tile == 2 ? 0.5f : -1.0f / 6);
  v[step] = f32_mul(f32_add(ends, g1), scale), v[2 * step] = f32_mul(f32_sub(ends, g1), scale);
  v[(tile + 1) * step] = g2;
  if (tile == 2)
    return;
  const vf32 even = plus(g2, 4, g0), small = f32_splat(1.0f / 24);
  v[0] = f32_mul(g0, f32_splat(0.25f));
  v[3 * step] = f32_mul(plus(g1, 2, even), small), v[4 * step] = f32_mul(plus(g1, -2, even), small);
}

// `tile` + 2 products to `tile` outputs.
PC_INLINE void transform_products(vf32 *v, int step, int tile) {
  const vf32 sum = f32_add(v[step], v[2 * step]), gap = f32_sub(v[step], v[2 * step]);
  if (tile == 2) {
    v[0] = f32_add(v[0], sum), v[step] = f32_sub(gap, v[3 * step]);
    return;
  }
  const vf32 far_sum = f32_add(v[3 * step], v[4 * step]),
             far_gap = f32_sub(v[3 * step], v[4 * step]);
  v[0] = f32_add(f32_add(v[0], sum), far_sum), v[step] = plus(far_gap, 2, gap);
  v[2 * step] = plus(far_sum, 4, sum), v[3 * step] = f32_add(plus(far_gap, 8, gap), v[5 * step]);
}
