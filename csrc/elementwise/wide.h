// Products of int32 lanes, kept as two halves.
#pragma once

#include "simd/simd.h"

typedef struct {
  vint high, low;
} wide;

PC_INLINE wide wide_product(vint a, vint b) { return (wide){i32_mulhi(a, b), i32_mul(a, b)}; }

PC_INLINE wide wide_shift(wide p, int shift) {
  return (wide){i32_shr(p.high, shift), v_or(u32_shr(p.low, shift), i32_shl(p.high, 32 - shift))};
}

PC_INLINE vint narrow(wide p, vint carry, bool wrap) {
  if (wrap)
    return i32_add(p.low, carry);
  const vint limit = v_xor(i32_sign(p.high), i32_splat(INT32_MAX));
  return v_select(i32_eq(p.high, i32_sign(p.low)), i32_add_sat(p.low, carry), limit);
}
