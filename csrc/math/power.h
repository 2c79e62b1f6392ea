// x to the power y. The exponential magnifies the error of y log(x), so that product is taken with
// extra bits. They also make a result exact if it can be, as 10² is.
#pragma once

#include "math/exponentials.h"
#include "math/logarithms.h"

#ifndef PC_FLOAT64
#define HAS_USUAL_POWER

typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t double_words __attribute__((vector_size(VECTOR_BYTES)));

PC_INLINE doubles double_series(doubles x, const double *coefficients, int count) {
  doubles sum = coefficients[0] - (doubles){0};
#pragma GCC unroll 8
  for (int k = 1; k < count; k++)
#ifdef HAS_FMA
    sum = f64_fma(sum, x, f64_splat(coefficients[k]));
#else
    sum = sum * x + coefficients[k];
#endif
  return sum;
}

PC_INLINE doubles widened(reals x, int half) {
  const vf64 wide = half ? f64_from_f32_high(to_vreal(x)) : f64_from_f32_low(to_vreal(x));
  return REINTERPRET(doubles, wide);
}

PC_INLINE vf64 half_of_power(factors x, reals y, int half) {
  // 2 atanh(s) / (s ln(2)) as a series in s², for |s| up to 3 - sqrt(8).
  static const double log_series[] = {0.3407464513540154, 0.4116718075057689, 0.5770836008016578,
                                      0.9617966732540414, 2.885390081790162};
  // 2^r for |r| up to 1/2.
  static const double exp_series[] = {0.0001536388844828859,
                                      0.0013399278803576486,
                                      0.009618398718637304,
                                      0.055503310499306006,
                                      0.24022648240978584,
                                      0.6931472039750685,
                                      1};
  const doubles f = widened(x.fraction, half), s = f / (f + 2);
  const doubles fraction_log = s * double_series(s * s, log_series, COUNT_OF(log_series));
  const doubles exponent = (widened(x.n, half) + fraction_log) * widened(y, half);
  const doubles biased = exponent + 0x1.8p52, r = exponent - (biased - 0x1.8p52);
  const double_words power = (double_words)double_series(r, exp_series, COUNT_OF(exp_series)) +
                             ((double_words)biased << 52);
  return REINTERPRET(vf64, power);
}

PC_INLINE reals power_of_positive(reals x, reals y) {
  const factors parts = factors_of(x);
  // n + fraction is within a factor of two of log2(x). So a y that this bound changes gives 0 or
  // infinity either way, and no y leaves the range of doubles.
  const reals bound = 400 / no_less(magnitude_of(parts.n + parts.fraction), 0x1p-30f);
  y = choose((words)(magnitude_of(y) > bound), flipped(bound, sign_bit_of(y)), y);
  return to_reals(f32_from_f64(half_of_power(parts, y, 0), half_of_power(parts, y, 1)));
}

#elif defined(HAS_FMA) // without it, exact products cost more than the C library's function
#define HAS_USUAL_POWER

// A number as the sum of two.
typedef struct {
  reals high, low;
} extended;

PC_INLINE extended exact_product(reals a, reals b) {
  return (extended){a * b, multiply_add(a, b, -(a * b))};
}

PC_INLINE extended exact_sum(reals larger, reals smaller) {
  const reals sum = larger + smaller;
  return (extended){sum, (larger - sum) + smaller};
}

// log(x) / 2 to about 64 bits, as n ln(2) / 2 + s + s³ / 3 + s⁵ tail, for s = f / (2 + f).
PC_INLINE extended half_log(factors x) {
  // (atanh(s) - s - s³ / 3) / s⁵ as a series in s², for |s| up to 3 - sqrt(8).
  static const real tail[] = {0.059905582886727024, 0.058379316762398624, 0.06668130077885406,
                              0.076922792732171,    0.09090909421128911,  0.11111111108901393,
                              0.142857142857219,    0.1999999999999999};
  const reals f = x.fraction, third = all(0x1.5555555555555p-2),
              third_low = all(0x1.5555555555555p-56);
  const extended divisor = exact_sum(all(2), f);
  const reals inverse = 1 / divisor.high, s = f * inverse;
  const reals s_low = multiply_add(-s, divisor.low, multiply_add(-s, divisor.high, f)) * inverse;
  const extended square = exact_product(s, s), cube = exact_product(square.high, s);
  const extended term = exact_product(cube.high, third);
  const extended first = exact_sum(x.n * (LN2_HIGH / 2), s),
                 second = exact_sum(first.high, term.high);

  const reals z = square.high;
  reals low = multiply_add(s_low, multiply_add(z, z, z), s_low);
  low = multiply_add(multiply_add(square.low, s, cube.low), third, low + term.low);
  low = multiply_add(x.n, all(LN2_LOW / 2), low + (first.low + second.low));
  low = multiply_add(cube.high, multiply_add(SERIES(z, tail), z, third_low), low);
  return exact_sum(second.high, low);
}

PC_INLINE reals power_of_positive(reals x, reals y) {
  const extended log = half_log(factors_of(x)), exponent = exact_product(y + y, log.high);
  const reals high = within_two_factors(exponent.high, LN2);
  const reals low = multiply_add(y + y, log.low, exponent.low);
  const octaves parts = octaves_of(high, TWO_BIASES);
  const extended r = exact_sum(multiply_add(parts.n, all(-LN2_HIGH), high),
                               multiply_add(parts.n, all(-LN2_LOW), low));
  const extended line = exact_sum(all(1), r.high);
  const reals small = multiply_add(r.low, line.high, line.low);
  return scaled(line.high + multiply_add(SERIES(r.high, EXP_TAIL), r.high * r.high, small),
                parts.biased);
}
#endif

#ifdef HAS_USUAL_POWER
// Negative bases are usual, and so is 0 to a positive power. The bound on y keeps the low part of
// y log(x) small.
PC_INLINE words power_is_rare(reals x, reals y) {
  const words base_is_usual = ~log_is_rare(magnitude_of(x)) | ((words)(x == 0) & (words)(y > 0));
  return ~(base_is_usual & (words)(magnitude_of(y) < 0x1p32f));
}

PC_INLINE words is_whole(reals x) { return (words)(to_reals(REAL(round)(to_vreal(x))) == x); }

PC_INLINE reals usual_power(reals x, reals y) {
  const reals size = only_where((words)(x != 0), power_of_positive(magnitude_of(x), y));
  const words is_odd = is_whole(y) & ~is_whole(y / 2), is_undefined = (words)(x < 0) & ~is_whole(y);
  return (reals)((words)size | (sign_bit_of(x) & is_odd) | is_undefined); // all ones are a NaN
}
#else
PC_INLINE words power_is_rare(reals x, reals y) { return (void)x, (void)y, ~(words){0}; }
PC_INLINE reals usual_power(reals x, reals y) { return (void)y, x; }
#endif
