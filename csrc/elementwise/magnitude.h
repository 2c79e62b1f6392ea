// The length of an int16 vector, for the kernels that make gradients too.
#pragma once

#include "simd/simd.h"

PC_INLINE vint i16_length_l1(vint x, vint y) {
  return u16_min(u16_add_sat(i16_abs(x), i16_abs(y)), i16_splat(INT16_MAX));
}

// A root is rounded from below: r is the right answer or one less, and the exact square decides.
// That square minus r * (r + 1) is small, so its low 16 bits are enough.
PC_INLINE vint settle_root(vint r, vint x, vint y) {
  const vint square = i16_add(i16_mul(x, x), i16_mul(y, y));
  return i16_gt(i16_sub(i16_sub(square, r), i16_mul(r, r)), v_zero());
}

// x * x + y * y for the first or second half of each block.
PC_INLINE vint i16_squares(int half, vint x, vint y) {
#ifdef PC_NEON
  return half ? i32_add(i16_mul_wide1(x, x), i16_mul_wide1(y, y))
              : i32_add(i16_mul_wide0(x, x), i16_mul_wide0(y, y));
#else
  const vint pairs = half ? i16_zip1(x, y) : i16_zip0(x, y);
  return i16_dot(pairs, pairs);
#endif
}

// Only -32768 twice overflows the square, and the absolute value mends that.
PC_INLINE vf32 real_squares(vint squares) { return f32_abs(f32_from_i32(squares)); }

PC_INLINE vint estimate_root(vint squares) {
  // Adding a little keeps the estimate finite at 0, and is lost in any other square.
  const vf32 square = f32_add(real_squares(squares), f32_splat(0x1p-30f));
  return i32_trunc_f32(f32_mul(square, f32_rsqrt_estimate(square)));
}

PC_INLINE vint truncate_roots(vf32 first, vf32 second, float bias) {
  return i16_pack_i32(i32_trunc_f32(f32_add(first, f32_splat(bias))),
                      i32_trunc_f32(f32_add(second, f32_splat(bias))));
}

// Rounded to nearest, exactly, and saturated.
PC_INLINE vint i16_length_l2(vint x, vint y) {
  const vint first = i16_squares(0, x, y), second = i16_squares(1, x, y);
  const vint rough = i16_pack_i32(estimate_root(first), estimate_root(second));
  // Below 1024, the estimate is off by less than a half.
  if (__builtin_expect(!v_any(v_and(rough, i16_splat(-1024))), 1))
    return i16_sub(rough, settle_root(rough, x, y));
  const vf32 root0 = f32_sqrt(real_squares(first)), root1 = f32_sqrt(real_squares(second));
  const vint below = truncate_roots(root0, root1, 0.25f),
             above = truncate_roots(root0, root1, 0.75f);
  return v_select(settle_root(below, x, y), above, below);
}
