// The derivatives of the activation functions.
#pragma once

#include "math/normal.h"
#include "nn/activate.h"
#include "nn/arithmetic.h"

PC_INLINE vint is_inside(vf32 x, vf32 low, vf32 high) {
  return v_and(f32_gt(x, low), f32_gt(high, x));
}

PC_INLINE vf32 sigmoid_slope(vf32 x) {
  const vf32 e = F32_MATH(exp_to_64, f32_minus_abs(x)), sum = f32_plus(e, 1);
  return f32_div(e, f32_mul(sum, sum));
}

// For the functions that only clamp, a and b are the bounds. NaN is left to the caller.
PC_INLINE vf32 slope_of(activation_kind kind, vf32 x, vf32 a, vf32 b) {
  const vf32 zero = f32_splat(0), one = f32_splat(1);
  const vf32 finite = clamped(x, f32_splat(-128), f32_splat(128));
  switch (kind) {
  case LEAKY_RELU:
    return f32_select(f32_gt(x, zero), one, a);
  case SIGMOID:
    return sigmoid_slope(x);
  case TANH:
    return f32_mul(f32_times(f32_mul(a, b), 4), sigmoid_slope(f32_mul(f32_times(b, 2), x)));
  case SOFTPLUS:
    return F32_MATH(expit_of, x);
  case SOFTSIGN:
    x = f32_plus(f32_abs(x), 1);
    return f32_div(one, f32_mul(x, x));
  case ELU:
    return f32_select(f32_gt(x, zero), one, f32_mul(a, F32_MATH(exp_to_64, at_most(x, zero))));
  case GELU:
    return F32_MATH(gelu_slope, x);
  case SILU:
    return f32_fma(finite, sigmoid_slope(x), F32_MATH(expit_of, x));
  case GELU_TANH:
    x = F32_MATH(normal_logit, finite);
    return f32_fma(f32_fma(finite, f32_splat(-2 * 1.59576912f), f32_times(x, 3)), sigmoid_slope(x),
                   F32_MATH(expit_of, x));
  case HARD_SIGMOID:
    return f32_where(is_inside(f32_fma(a, x, b), zero, one), a);
  case HARD_SWISH:
    return f32_select(f32_ge(x, f32_splat(3)), one,
                      f32_where(f32_gt(x, f32_splat(-3)), f32_times(f32_plus(x, 1.5f), 1.f / 3)));
  case ABS:
    return f32_sub(f32_where(f32_gt(x, zero), one), f32_where(f32_is_negative(x), one));
  case SQUARE:
    return f32_add(x, x);
  case SQRT:
    return f32_div(f32_splat(0.5f), f32_sqrt(x));
  case LINEAR:
    return a;
  default: // an infinite bound stops nothing
    return f32_where(is_inside(clamped(x, f32_splat(-__FLT_MAX__), f32_splat(__FLT_MAX__)), a, b),
                     one);
  }
}
