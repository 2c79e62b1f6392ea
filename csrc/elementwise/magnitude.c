#include "elementwise/magnitude.h"

#include "elementwise/map.h"

PC_INLINE vint i32_length_l1(vint x, vint y) {
  const vint limit = i32_splat(INT32_MAX);
  return u32_min(i32_add(u32_min(i32_abs(x), limit), i32_abs(y)), limit);
}

PC_INLINE vf64 f64_length(vf64 x, vf64 y) {
  return f64_sqrt(f64_add(f64_mul(x, x), f64_mul(y, y)));
}

PC_INLINE vint round_roots(vf64 low, vf64 high, double bias) {
  return i32_from_f64(f64_add(low, f64_splat(bias)), f64_add(high, f64_splat(bias)));
}

// As for int16: near a half, the low bits of the exact square decide.
PC_INLINE vint i32_length_l2(vint x, vint y) {
  const vf64 low = f64_length(f64_from_i32_low(x), f64_from_i32_low(y));
  const vf64 high = f64_length(f64_from_i32_high(x), f64_from_i32_high(y));
  const vint below = round_roots(low, high, -0.25), above = round_roots(low, high, 0.25);
  const vint square = i32_add(i32_mul(x, x), i32_mul(y, y));
  const vint excess = i32_sub(i32_sub(square, below), i32_mul(below, below));
  return v_select(i32_gt(excess, v_zero()), above, below);
}

PC_INLINE vf32 f32_length_l1(vf32 x, vf32 y) { return f32_add(f32_abs(x), f32_abs(y)); }

// Measured in a power of two near the longer side, the squares neither overflow nor underflow.
// Rounding its exponent to 4n + 1 keeps that unit and its inverse normal.
PC_INLINE vf32 f32_length_l2(vf32 x, vf32 y) {
  const vint coarse = i32_splat(0x7E000000);
  const vint unit =
      v_or(i32_max(v_and(f32_bits(x), coarse), v_and(f32_bits(y), coarse)), i32_splat(0x00800000));
  const vf32 inverse = f32_from_bits(i32_sub(i32_splat(0x7F000000), unit));
  x = f32_mul(x, inverse), y = f32_mul(y, inverse);
  return f32_mul(f32_sqrt(f32_add(f32_mul(x, x), f32_mul(y, y))), f32_from_bits(unit));
}

MAP_ROW(magnitude_l1_i16) { map_integers(row, i16_length_l1); }
MAP_ROW(magnitude_l2_i16) { map_integers(row, i16_length_l2); }
MAP_ROW(magnitude_l1_i32) { map_integers(row, i32_length_l1); }
MAP_ROW(magnitude_l2_i32) { map_integers(row, i32_length_l2); }
MAP_ROW(magnitude_l1_f32) { map_f32(row, f32_length_l1); }
MAP_ROW(magnitude_l2_f32) { map_f32(row, f32_length_l2); }

PC_KERNELS(MAP_KERNEL(magnitude_l1_i16, PC_I16, PC_I16),
           MAP_KERNEL(magnitude_l2_i16, PC_I16, PC_I16),
           MAP_KERNEL(magnitude_l1_i32, PC_I32, PC_I32),
           MAP_KERNEL(magnitude_l2_i32, PC_I32, PC_I32),
           MAP_KERNEL(magnitude_l1_f32, PC_F32, PC_F32),
           MAP_KERNEL(magnitude_l2_f32, PC_F32, PC_F32));
