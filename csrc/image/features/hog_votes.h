// What each pixel gives to the orientation histograms: its gradient's length, split between the
// two nearest bins.
#pragma once

#include <math.h>

#include "image/image.h"
#include "simd/simd.h"

// Of two neighbouring bins one is even and one odd, so one comparison finds a bin's share. Bin 0
// goes by the number `bins` where it follows the last one.
typedef struct {
  vint bin;
  vf32 share;
} vote;

typedef struct {
  vote by_parity[2];
} ballot;

// The square roots of columns [start, stop) of row y, which may be one pixel outside the image.
PC_INLINE void take_roots(float *roots, const pc_view *src, int64_t y, int64_t start,
                          int64_t stop) {
  const uint8_t *row = pc_row(src, pc_border_index(y, src->shape[0], PC_REFLECT101));
  const int64_t width = src->shape[1], first = pc_max(start, 0), end = pc_min(stop, width);
  if (end - first >= F32_LANES) {
    for (int64_t next = first; next < end; next += F32_LANES) {
      const int64_t x = pc_min(next, end - F32_LANES);
      f32_store(roots + x - start, f32_sqrt(f32_from_i32(i32_load_u8(row + x))));
    }
  } else {
    for (int64_t x = first; x < end; x++)
      roots[x - start] = sqrtf(row[x]);
  }
  if (start < first)
    roots[0] = sqrtf(row[width > 1]);
  if (stop > end)
    roots[end - start] = sqrtf(row[pc_max(width - 2, 0)]);
}

// A tile's rows are too short for the CPU to see them coming.
PC_INLINE void prefetch_row(const pc_view *src, int64_t y, int64_t left, int64_t width) {
  for (int64_t x = 0; x < width + 63; x += 64)
    __builtin_prefetch((char *)pc_row(src, y) + left + pc_min(x, width - 1));
}

// Floats that are not negative compare as their bits do, which is cheaper.
PC_INLINE vf32 lesser_length(vf32 a, vf32 b) {
  return f32_from_bits(i32_min(f32_bits(a), f32_bits(b)));
}
PC_INLINE vf32 greater_length(vf32 a, vf32 b) {
  return f32_from_bits(i32_max(f32_bits(a), f32_bits(b)));
}

// atan(t) is t times this polynomial in t^2, to within 2e-6 on [0, 1].
enum { ATAN_TERMS = 6 };
static const float ATAN[ATAN_TERMS] = {0.99997726f,  -0.33262347f, 0.19354346f,
                                       -0.11643287f, 0.05265332f,  -0.01172120f};

// Angles are measured in bins.
typedef struct {
  vf32 atan[ATAN_TERMS], quarter_turn, half_turn, bins;
  vint last_bin;
} compass;

PC_INLINE compass compass_of(int bins, bool is_signed) {
  const float half_turn = is_signed ? bins / 2.f : bins;
  compass c = {.quarter_turn = f32_splat(half_turn / 2),
               .half_turn = f32_splat(half_turn),
               .bins = f32_splat(bins),
               .last_bin = i32_splat(bins - 1)};
  for (int k = 0; k < ATAN_TERMS; k++)
    c.atan[k] = f32_splat(ATAN[k] * half_turn / 3.14159265f);
  return c;
}

// A gradient, mirrored into the first octant. Each sign says whether that took a mirror.
typedef struct {
  vf32 length, angle, gx, gy, flatness;
} gradient;

PC_INLINE gradient gradient_of(const compass *c, vf32 gx, vf32 gy) {
  const vf32 width = f32_abs(gx), height = f32_abs(gy);
  const vf32 longer = greater_length(greater_length(width, f32_splat(1e-6f)), height);
  const vf32 t = f32_div(lesser_length(width, height), longer), square = f32_mul(t, t);
  vf32 angle = c->atan[ATAN_TERMS - 1];
  for (int k = ATAN_TERMS - 2; k >= 0; k--)
    angle = f32_fma(angle, square, c->atan[k]);
  return (gradient){f32_sqrt(f32_fma(gx, gx, f32_mul(gy, gy))), f32_mul(angle, t), gx, gy,
                    f32_sub(width, height)};
}

// `a` where `sign` has its top bit set, and elsewhere `b`.
PC_INLINE vf32 where_negative(vf32 sign, vf32 a, vf32 b) {
#if defined(PC_AVX2)
  return _mm256_blendv_ps(b, a, sign);
#elif defined(PC_SSE4)
  return _mm_blendv_ps(b, a, sign);
#else
  return f32_select(i32_sign(f32_bits(sign)), a, b);
#endif
}

PC_INLINE ballot ballot_of(const compass *c, gradient g) {
  vf32 angle = where_negative(g.flatness, f32_sub(c->quarter_turn, g.angle), g.angle);
  angle = where_negative(g.gx, f32_sub(c->half_turn, angle), angle);
  angle = where_negative(g.gy, f32_sub(c->bins, angle), angle);
  vf32 place = f32_sub(angle, f32_splat(0.5f)); // from the middle of bin 0
  place = where_negative(place, f32_add(place, c->bins), place);
  const vint bin = i32_min(i32_trunc_f32(place), c->last_bin), one = i32_splat(1);
  const vf32 later = f32_mul(g.length, f32_sub(place, f32_from_i32(bin)));
  const vf32 earlier = f32_sub(g.length, later), odd = f32_from_bits(i32_shl(bin, 31));
  return (ballot){{{i32_add(bin, v_and(bin, one)), where_negative(odd, later, earlier)},
                   {v_or(bin, one), where_negative(odd, earlier, later)}}};
}
