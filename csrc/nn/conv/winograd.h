// The one-dimensional transforms of Winograd's F(2, 3) and F(3, 2) at the points 0 and ±1, and of
// F(4, 3) and F(3, 4) with ±2 as well.
//
// With a stride of 2, the even inputs take F(2, 2) or F(4, 2) with the outer taps, and the odd ones
// meet the middle tap as they are. Each transform works in place, on vectors that lie `step` apart.
#pragma once

#include "simd/simd.h"

typedef enum {
  DIRECT,
  LINE_TILES, // of winograd_line.h
  SMALL_TILES,
  LARGE_TILES,
  TWO_TAPS,
  FOUR_TAPS,
  SMALL_STRIDED,
  LARGE_STRIDED
} conv_form;

enum { MOST_TILE = 4, MOST_SIDE = 9, MOST_TAPS = 6 };

PC_INLINE bool is_strided(conv_form form) { return form >= SMALL_STRIDED; }

// Along one axis, a tile has this many outputs, weights as given, distinct transformed weights, and
// inputs or terms.
PC_INLINE int tile_of(conv_form form) {
  return form == SMALL_TILES || form == SMALL_STRIDED ? 2
         : form == TWO_TAPS || form == FOUR_TAPS      ? 3
                                                      : 4;
}
PC_INLINE int size_of(conv_form form) { return form == TWO_TAPS ? 2 : form == FOUR_TAPS ? 4 : 3; }
PC_INLINE int taps_of(conv_form form) { return tile_of(form) + size_of(form) - 1; }
PC_INLINE int side_of(conv_form form) {
  return is_strided(form) ? 2 * tile_of(form) + 1 : taps_of(form);
}

// The terms that a weight multiplies are every second one of a range.
typedef struct {
  int first, last;
} term_range;

PC_INLINE term_range terms_of_tap(conv_form form, int tap) {
  if (!is_strided(form))
    return (term_range){tap, tap};
  return tap == 0 ? (term_range){1, side_of(form) - 2} : (term_range){2 * tap - 2, 2 * tap - 2};
}

// a * factor + b
PC_INLINE vf32 plus(vf32 a, float factor, vf32 b) { return f32_fma(a, f32_splat(factor), b); }

PC_INLINE void transform_even_inputs(vf32 *v, int step) {
  const vf32 d0 = v[0], d1 = v[step], d2 = v[2 * step], d3 = v[3 * step], d4 = v[4 * step];
  const vf32 odd_gap = f32_sub(d3, d1), high_gap = f32_sub(d3, d2);
  v[0] = plus(f32_sub(d0, d2), 2, odd_gap), v[step] = plus(d1, -2, high_gap);
  v[2 * step] = plus(f32_sub(d1, d2), 2, high_gap), v[3 * step] = odd_gap;
  v[4 * step] = plus(odd_gap, -2, f32_sub(d4, d2));
}

PC_INLINE void transform_inputs(vf32 *v, int step, conv_form form) {
  if (form == LARGE_STRIDED) {
    transform_even_inputs(v, 2 * step);
    return;
  }
  if (form == SMALL_STRIDED) {
    v[0] = f32_sub(v[0], v[2 * step]), v[4 * step] = f32_sub(v[4 * step], v[2 * step]);
    return;
  }
  const vf32 d0 = v[0], d1 = v[step], d2 = v[2 * step], d3 = v[3 * step];
  if (side_of(form) == 4) {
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

PC_INLINE void transform_weights(vf32 *v, int step, conv_form form) {
  const int size = size_of(form);
  const vf32 g0 = v[0], g1 = v[step], g2 = size > 2 ? v[2 * step] : g1, last = v[(size - 1) * step];
  const vf32 ends = size > 2 ? f32_add(g0, g2) : g0;
  if (form == LARGE_STRIDED) {
    const vf32 sixth = f32_splat(1.0f / 6);
    v[0] = g1, v[step] = f32_mul(g0, f32_splat(0.5f));
    v[2 * step] = f32_mul(ends, f32_splat(-0.5f)), v[3 * step] = f32_mul(f32_sub(g2, g0), sixth);
    v[4 * step] = f32_mul(plus(g2, 2, g0), sixth), v[5 * step] = g2;
    return;
  }
  if (form == SMALL_STRIDED) {
    v[0] = g1, v[step] = g0, v[2 * step] = ends, v[3 * step] = g2;
    return;
  }
  const vf32 scale = f32_splat(taps_of(form) == 4 ? 0.5f : -1.0f / 6);
  const vf32 odd = size == 4 ? f32_add(g1, last) : g1;
  v[step] = f32_mul(f32_add(ends, odd), scale), v[2 * step] = f32_mul(f32_sub(ends, odd), scale);
  v[(taps_of(form) - 1) * step] = last;
  if (taps_of(form) == 4)
    return;
  const vf32 far_even = plus(g2, 4, g0), far_odd = size == 4 ? plus(last, 4, g1) : g1;
  const vf32 small = f32_splat(1.0f / 24);
  v[0] = f32_mul(g0, f32_splat(0.25f));
  v[3 * step] = f32_mul(plus(far_odd, 2, far_even), small);
  v[4 * step] = f32_mul(plus(far_odd, -2, far_even), small);
}

PC_INLINE void transform_strided_products(vf32 *v, int step) {
  const vf32 sum = f32_add(v[2 * step], v[4 * step]), gap = f32_sub(v[2 * step], v[4 * step]);
  const vf32 far = v[6 * step];
  v[0] = f32_add(f32_add(v[0], v[step]), f32_add(sum, far));
  v[step] = f32_add(plus(far, 2, gap), v[3 * step]);
  v[2 * step] = f32_add(plus(far, 4, sum), v[5 * step]);
  v[3 * step] = f32_add(plus(far, 8, gap), f32_add(v[7 * step], v[8 * step]));
}

// Leaves the tile's outputs in the first places.
PC_INLINE void transform_products(vf32 *v, int step, conv_form form) {
  if (form == LARGE_STRIDED) {
    transform_strided_products(v, step);
    return;
  }
  if (form == SMALL_STRIDED) {
    v[0] = f32_add(f32_add(v[0], v[step]), v[2 * step]);
    v[step] = f32_add(f32_add(v[4 * step], v[3 * step]), v[2 * step]);
    return;
  }
  const vf32 sum = f32_add(v[step], v[2 * step]), gap = f32_sub(v[step], v[2 * step]);
  if (form == SMALL_TILES) {
    v[0] = f32_add(v[0], sum), v[step] = f32_sub(gap, v[3 * step]);
    return;
  }
  if (form == TWO_TAPS) {
    v[0] = f32_add(v[0], sum), v[step] = gap, v[2 * step] = f32_sub(sum, v[3 * step]);
    return;
  }
  const vf32 far_sum = f32_add(v[3 * step], v[4 * step]),
             far_gap = f32_sub(v[3 * step], v[4 * step]);
  v[0] = f32_add(f32_add(v[0], sum), far_sum), v[step] = plus(far_gap, 2, gap);
  v[2 * step] = plus(far_sum, 4, sum), v[3 * step] = plus(far_gap, 8, gap);
  v[(tile_of(form) - 1) * step] = f32_add(v[(tile_of(form) - 1) * step], v[5 * step]);
}
