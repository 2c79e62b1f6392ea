// Vector exp, log, tanh and erfc. They keep NaN, and take infinities and denormals;
// docs/accuracy.md has the error bounds of the layers that are built on them. The polynomials are
// fits at Chebyshev nodes.
#pragma once

#include "nn/partial.h"

#if VECTOR_BYTES == 64
#include "nn/math_avx512.h"
#endif

#define INFINITE __builtin_inff()

// These give `x` if it is NaN, and cost one instruction.
#if defined(X86)
WORD vf32 at_least(vf32 x, vf32 low) { return X86(max_ps)(low, x); }
WORD vf32 at_most(vf32 x, vf32 high) { return X86(min_ps)(high, x); }
#else
WORD vf32 at_least(vf32 x, vf32 low) { return f32_max(x, low); }
WORD vf32 at_most(vf32 x, vf32 high) { return f32_min(x, high); }
#endif

WORD vf32 f32_times(vf32 x, float factor) { return f32_mul(x, f32_splat(factor)); }
WORD vf32 f32_plus(vf32 x, float term) { return f32_add(x, f32_splat(term)); }
WORD vint f32_is_negative(vf32 x) { return f32_gt(f32_splat(0), x); }
WORD vf32 f32_where(vint mask, vf32 x) { return f32_from_bits(v_and(mask, f32_bits(x))); }
WORD vf32 f32_minus_abs(vf32 x) { return f32_from_bits(v_or(f32_bits(x), i32_splat(INT32_MIN))); }

// The highest power comes first. `scale` is a constant power of two, so it is free.
WORD vf32 polynomial(vf32 x, const float *coefficients, int count, float scale) {
  vf32 sum = f32_splat(coefficients[0] * scale);
#pragma GCC unroll 16
  for (int i = 1; i < count; i++)
    sum = f32_fma(sum, x, f32_splat(coefficients[i] * scale));
  return sum;
}

// exp(r) for |r| up to ln(2) / 2.
static const float EXP_SERIES[] = {
    0.0013893835f, 0.008363147f, 0.041666944f, 0.16666578f, 0.5f, 1, 1};

// x is n ln(2) + rest, and `power` is 2^(n + shift), or 0 where n + shift is -127.
typedef struct {
  vf32 rest, power;
} exp_parts;

WORD exp_parts split_exponent(vf32 x, int shift) {
  const vf32 rounder = f32_splat(0x1.8p23f + 127 + shift);
  const vf32 biased = f32_fma(x, f32_splat(1.44269504f), rounder), n = f32_sub(biased, rounder);
  const vf32 rough = f32_fma(n, f32_splat(-0.693359375f), x);
  return (exp_parts){f32_fma(n, f32_splat(2.12194440e-4f), rough),
                     f32_from_bits(i32_shl(f32_bits(biased), 23))};
}

// For x up to 64. The shift lets one multiplication round to a denormal, and spares very low
// arguments the processor's slow underflow.
WORD vf32 f32_exp_to_64(vf32 x) {
  x = at_least(x, f32_splat(-110.9f));
#if VECTOR_BYTES == 64
  static const float series[] = {0.5f, 1.0000147f, 1};
  const vf32 rounder = f32_splat(0x1.8p23f + 32 * 33);
  const vf32 biased = f32_fma(x, f32_splat(32 * 1.44269504f), rounder),
             n = f32_sub(biased, rounder);
  const vf32 rough = f32_fma(n, f32_splat(-0.693147182f / 32), x);
  const vf32 rest = f32_fma(n, f32_splat(1.9046543e-9f / 32), rough);
  // The bits that chose the entry move into its fraction, so the table has them taken off.
  const vint low = i32_sub(v_load(POWERS), i32_shl(lane_numbers(), 18));
  const vint high =
      i32_sub(v_load(POWERS + 16), i32_shl(i32_add(lane_numbers(), i32_splat(16)), 18));
  const vint power = i32_add(_mm512_permutex2var_epi32(low, f32_bits(biased), high),
                             i32_shl(f32_bits(biased), 18));
  return f32_mul(polynomial(rest, series, 3, 0x1p-33f), f32_from_bits(power));
#else
  static const float series[] = {0.008290281f, 0.041898098f, 0.16667637f,
                                 0.49999148f,  0.9999997f,   1};
  const exp_parts parts = split_exponent(x, 33);
  return f32_mul(polynomial(parts.rest, series, 6, 0x1p-33f), parts.power);
#endif
}

WORD vf32 f32_exp(vf32 x) {
  const vf32 small = f32_exp_to_64(at_most(x, f32_splat(0)));
  const exp_parts parts = split_exponent(at_most(x, f32_splat(89)), -1);
  const vf32 large = f32_mul(polynomial(parts.rest, EXP_SERIES, 7, 2), parts.power);
  return f32_select(f32_is_negative(x), small, large);
}

// exp(x) - 1 for x up to 0.
WORD vf32 f32_expm1_of_negative(vf32 x) {
  const exp_parts parts = split_exponent(at_least(x, f32_splat(-20)), 0);
  const vf32 r = parts.rest, small = f32_mul(polynomial(r, EXP_SERIES, 6, 1), r);
  return f32_fma(small, parts.power, f32_plus(parts.power, -1));
}

// log(2^n (1 + r)) for |r| up to 1/3.
WORD vf32 log_of_parts(vf32 n, vf32 r) {
  static const float series[] = {-0.12286504f, 0.13742775f,  -0.123186976f,
                                 0.14056884f,  -0.16671252f, 0.20007175f,
                                 -0.2499999f,  0.33333275f,  -0.5f};
  const vf32 small = f32_fma(f32_mul(polynomial(r, series, 9, 1), r), r, r);
  return f32_fma(n, f32_splat(0.693147181f), small);
}

WORD vf32 f32_log(vf32 x) {
  const vint tiny = f32_gt(f32_splat(0x1p-126f), x);
  const vint bits = f32_bits(f32_mul(x, f32_select(tiny, f32_splat(0x1p23f), f32_splat(1))));
  const vint n = i32_shr(i32_sub(bits, f32_bits(f32_splat(2.f / 3))), 23);
  const vf32 r = f32_plus(f32_from_bits(i32_sub(bits, i32_shl(n, 23))), -1);
  const vf32 usual = log_of_parts(f32_from_i32(i32_sub(n, v_and(tiny, i32_splat(23)))), r);
  const vf32 unusual = f32_select(f32_eq(x, f32_splat(0)), f32_splat(-INFINITE),
                                  f32_from_bits(v_or(f32_bits(x), f32_is_negative(x))));
  return f32_select(v_and(f32_gt(x, f32_splat(0)), f32_gt(f32_splat(INFINITE), x)), usual, unusual);
}

// log(1 + x) for x from 0 to 1.
WORD vf32 f32_log1p_of_fraction(vf32 x) {
  const vint halved = f32_gt(x, f32_splat(1.f / 3));
  const vf32 r = f32_select(halved, f32_fma(x, f32_splat(0.5f), f32_splat(-0.5f)), x);
  return log_of_parts(f32_where(halved, f32_splat(1)), r);
}

// tanh(x) is x times a ratio of polynomials. Beyond |x| = 9 the ratio is held fixed, so the product
// passes 1 and is clamped.
WORD vf32 f32_tanh(vf32 x) {
  static const float above[] = {1.3419851e-08f, 2.0661286e-05f, 0.0034989975f, 0.13383982f, 1.0f};
  static const float below[] = {7.804742e-07f, 0.00032910408f, 0.025890213f, 0.46717304f, 1.0f};
  const vf32 square = at_most(f32_mul(x, x), f32_splat(81));
  const vf32 ratio = f32_div(polynomial(square, above, 5, 1), polynomial(square, below, 5, 1));
  return at_most(at_least(f32_mul(x, ratio), f32_splat(-1)), f32_splat(1));
}

WORD vf32 f32_sigmoid(vf32 x) {
  const vf32 e = f32_exp_to_64(at_most(x, f32_splat(20)));
  return f32_div(e, f32_plus(e, 1));
}

// exp(-x² / 2).
WORD vf32 f32_bell(vf32 x) { return f32_exp_to_64(f32_mul(f32_times(x, -0.5f), x)); }

// erfc(|x| / sqrt(2)) / 2, the normal distribution's tail, which 1 - erf would round away.
WORD vf32 f32_normal_tail(vf32 x) {
  static const float series[] = {0.025084702f, -0.14956246f, 0.28909492f, -0.19734713f, 0.19562984f,
                                 0.035679094f, 0.10300327f,  0.09862714f, 0.09979061f};
  const vf32 t = f32_div(f32_splat(4), f32_plus(f32_abs(x), 4));
  return f32_mul(polynomial(t, series, 9, 1), f32_mul(t, f32_bell(x)));
}

// The bound keeps an infinity from meeting a zero.
WORD vf32 gelu_anywhere(vf32 x) {
  return f32_fma(at_least(f32_minus_abs(x), f32_splat(-16)), f32_normal_tail(x),
                 at_least(x, f32_splat(0)));
}

WORD vf32 gelu_slope_anywhere(vf32 x) {
  const vf32 tail = f32_normal_tail(x),
             finite = at_most(at_least(x, f32_splat(-128)), f32_splat(128));
  return f32_fma(f32_times(finite, 0.398942280f), f32_bell(x),
                 f32_select(f32_is_negative(x), tail, f32_sub(f32_splat(1), tail)));
}

// Above the tables' range the tail is too small to matter. Below it the tail is the whole result,
// so those lanes use the general formula.
WORD vf32 f32_gelu(vf32 x, bool as_slope) {
#if VECTOR_BYTES == 64
  const piecewise *pieces = as_slope ? &GELU_SLOPE_PIECES : &NORMAL_TAIL_PIECES;
  const vf32 size = at_most(f32_abs(x), reach_of(pieces)), tail = piecewise_at(pieces, size);
  const vf32 near =
      as_slope ? _mm512_mask_sub_ps(tail, _mm512_cmple_ps_mask(f32_splat(0), x), f32_splat(1), tail)
               : _mm512_fnmadd_ps(size, tail, at_least(x, f32_splat(0)));
  const __mmask16 is_far = _mm512_cmplt_ps_mask(x, f32_minus_abs(reach_of(pieces)));
  if (__builtin_expect(!is_far, 1))
    return near;
  return _mm512_mask_mov_ps(near, is_far, as_slope ? gelu_slope_anywhere(x) : gelu_anywhere(x));
#else
  return as_slope ? gelu_slope_anywhere(x) : gelu_anywhere(x);
#endif
}
