// float16 in the low bits of 32-bit lanes, to and from the bits of float32.
#pragma once

#include "simd/simd.h"

// Shifted into place, a half is its value over 2^112, subnormal ones too.
PC_INLINE vint from_half(vint half) {
  const vint size = i32_shl(v_and(half, i32_splat(0x7FFF)), 13);
  const vint normal = i32_add(size, i32_splat(112 << 23));
  const vf32 least = f32_splat(0x1p-14f);
  const vint small = f32_bits(f32_sub(f32_from_bits(v_or(size, f32_bits(least))), least));
  const vint finite = v_select(i32_gt(i32_splat(1 << 23), size), small, normal);
  const vint special = v_and(i32_gt(size, i32_splat((31 << 23) - 1)), i32_splat(0xFF << 23));
  return v_or(v_or(finite, special), i32_shl(u32_shr(half, 15), 31));
}

// Adding a half rounds a small value to a subnormal's bits. Larger ones round to even by a carry.
PC_INLINE vint to_half(vint bits) {
  const vint size = v_and(bits, i32_splat(INT32_MAX)), half = f32_bits(f32_splat(0.5f));
  const vint small = i32_sub(f32_bits(f32_add(f32_from_bits(size), f32_from_bits(half))), half);
  const vint carry =
      i32_add(v_and(u32_shr(size, 13), i32_splat(1)), i32_splat(0xFFF - (112 << 23)));
  const vint normal = i32_min(u32_shr(i32_add(size, carry), 13), i32_splat(0x7C00));
  const vint number = v_select(i32_gt(i32_splat(113 << 23), size), small, normal);
  const vint nan = v_and(i32_gt(size, i32_splat(0xFF << 23)), i32_splat(0x200));
  return v_or(v_or(number, nan), i32_shl(u32_shr(bits, 31), 15));
}
