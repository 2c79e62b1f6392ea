// Logarithms.
#pragma once

#include "math/reals.h"

// (2 atanh(s) / s - 2) / s² as a series in s², for |s| up to 3 - sqrt(8).
#ifdef PC_FLOAT64
static const real LOG_TAIL[] = {0.14797080666085968, 0.15313937632371172, 0.18183568766170735,
                                0.22222198486303424, 0.28571428743263894, 0.39999999999410474,
                                0.6666666666666735};
#else
static const real LOG_TAIL[] = {0.29871064f, 0.39977577f, 0.66666776f};
#endif

// A number as 2^n (1 + fraction), with 1 + fraction from sqrt(1/2) to sqrt(2).
typedef struct {
  reals n, fraction;
  words biased; // n as a float's exponent has it
} factors;

// For positive normal numbers.
PC_INLINE factors factors_of(reals x) {
  const words least = (words)all((real)0.70710678118654752440);
  const words moved = (words)x + ((words)all(1) - least), biased = moved >> FRACTION_BITS;
  const reals near_one = (reals)((moved & (((real_word)1 << FRACTION_BITS) - 1)) + least);
  const reals n = (reals)(biased | (words)all(ROUNDER)) - (ROUNDER + EXPONENT_BIAS);
  return (factors){n, near_one - 1, biased};
}

// log(1 + f) is 2 atanh(s) for s = f / (2 + f), and that is f + s * slope. So the roundings of s
// touch only the smaller part.
typedef struct {
  reals s, slope;
} log_correction;

PC_INLINE log_correction correction_of(reals f) {
  const reals s = f / (f + 2), square = s * s;
  return (log_correction){s, multiply_add(SERIES(square, LOG_TAIL), square, -f)};
}

typedef reals logarithm(factors);

PC_INLINE reals natural_log(factors x) {
  const log_correction by = correction_of(x.fraction);
  return multiply_add(x.n, all(LN2), multiply_add(by.s, by.slope, x.fraction));
}

PC_INLINE reals binary_log(factors x) {
  const log_correction by = correction_of(x.fraction);
  return multiply_add(x.fraction, all(LOG2_E), by.s * LOG2_E * by.slope) + x.n;
}

// With log10(2) in two parts, the powers of ten give whole numbers.
PC_INLINE reals decimal_log(factors x) {
  const real of_e = (real)0.43429448190325182765;
  const real of_2_high = BY_WIDTH(0x1.3442p-2f, 0x1.34413509f78p-2);
  const real of_2_low = BY_WIDTH(-0x1.95ec1p-19f, 0x1.fef311f12b358p-46);
  const log_correction by = correction_of(x.fraction);
  const reals small = multiply_add(by.s * of_e, by.slope, x.n * of_2_low);
  return multiply_add(x.n, all(of_2_high), multiply_add(x.fraction, all(of_e), small));
}

PC_INLINE words log_is_rare(reals x) { return ~is_within(x, LEAST_NORMAL, LARGEST); }
PC_INLINE reals usual_log(logarithm in_base, reals x) { return in_base(factors_of(x)); }

PC_INLINE reals log_of(logarithm in_base, reals x) {
  const words is_tiny = (words)(x < LEAST_NORMAL);
  factors parts = factors_of(x * choose(is_tiny, all(0x1p64f), all(1)));
  parts.n -= only_where(is_tiny, all(64));
  const reals special = choose((words)(x == 0), all(-INFINITY), choose(is_tiny, all(NAN), x));
  return choose((words)(x > 0) & (words)(x <= LARGEST), in_base(parts), special);
}

// Where it is rare, log(1 + x) gives the same.
PC_INLINE words log1p_is_rare(reals x) { return ~((words)(x > -1) & (words)(x < LARGEST / 4)); }

// The fraction comes from x itself, since 1 + x has lost its last bits.
PC_INLINE reals usual_log1p(reals x) {
  factors parts = factors_of(x + 1);
  const reals inverse = (reals)((2 * EXPONENT_BIAS - parts.biased) << FRACTION_BITS);
  parts.fraction = multiply_add(x, inverse, inverse - 1);
  return with_sign_of(x, natural_log(parts));
}

#ifndef PC_FLOAT64
// log(1 + x) for x from 0 to 1, which needs no division.
PC_INLINE reals log1p_of_fraction(reals x) {
  // (log(1 + r) - r) / r² for |r| up to 1/3.
  static const real tail[] = {-0.12286504f, 0.13742775f, -0.123186976f, 0.14056884f, -0.16671252f,
                              0.20007175f,  -0.2499999f, 0.33333275f,   -0.5f};
  const words is_halved = (words)(x > 1.f / 3);
  const reals r = choose(is_halved, multiply_add(x, all(0.5f), all(-0.5f)), x);
  return multiply_add(PLAIN_SERIES(r, tail) * r, r, r) + only_where(is_halved, all(LN2));
}
#endif
