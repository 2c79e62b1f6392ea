// NumPy's `%` and `//` of floats, which start from C's exact `fmod`.
#pragma once

#include "math/reals.h"

// For positive numbers whose quotient has at most 26 bits. Its product with either half of the
// divisor is exact, and so is each difference.
PC_INLINE vf64 exact_rest(vf64 x, vf64 y) {
  const vf64 whole = f64_trunc(f64_div(x, y));
#ifdef PC_FLOAT64
  const vf64 high = to_vreal((reals)((words)to_reals(y) >> 27 << 27));
  const vf64 rest = f64_sub(f64_sub(x, f64_mul(whole, high)), f64_mul(whole, f64_sub(y, high)));
#else
  const vf64 rest = f64_sub(x, f64_mul(whole, y));
#endif
  // The quotient may have been rounded up to a whole number.
  return f64_select(f64_gt(f64_splat(0), rest), f64_add(rest, y), rest);
}

PC_INLINE reals usual_fmod(reals x, reals y) {
  const vreal a = to_vreal(magnitude_of(x)), b = to_vreal(magnitude_of(y));
#ifdef PC_FLOAT64
  return with_sign_of(x, to_reals(exact_rest(a, b)));
#else
  return with_sign_of(
      x, to_reals(f32_from_f64(exact_rest(f64_from_f32_low(a), f64_from_f32_low(b)),
                               exact_rest(f64_from_f32_high(a), f64_from_f32_high(b)))));
#endif
}

PC_INLINE words fmod_is_rare(reals x, reals y) {
  const reals limit = magnitude_of(y) * (real)0x1p25;
  return ~((words)(magnitude_of(x) < limit) & (words)(limit < LARGEST / 2));
}

PC_INLINE words has_other_sign(reals rest, reals y) {
  return (words)(rest != 0) & ((words)(rest < 0) ^ (words)(y < 0));
}

// It has the divisor's sign.
PC_INLINE reals remainder_from(reals rest, reals y) {
  return choose(has_other_sign(rest, y), rest + y, with_sign_of(y, rest));
}

PC_INLINE reals quotient_from(reals rest, reals x, reals y) {
  const reals near = (x - rest) / y - only_where(has_other_sign(rest, y), all(1));
  const reals whole = to_reals(REAL(floor)(to_vreal(near)));
  const reals nearest = whole + only_where((words)(near - whole > (real)0.5), all(1));
  return choose((words)(near == 0), (reals)sign_bit_of(flipped(x, (words)y)), nearest);
}
