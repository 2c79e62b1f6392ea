// What the functions of this folder are written in: vectors of either width, with C's operators.
//
// A function's result for a lane depends on that lane alone. The ISAs that fuse a multiplication
// and an addition agree with each other, and so do those that round twice, but for a NaN's bits.
//
// A function named `usual_...` is wrong in the lanes that its `..._is_rare` marks.
//
// The polynomials are weighted fits for the least relative error of the function that uses them.
#pragma once

#include <float.h>
#include <math.h>

#include "simd/real.h"

#if defined(PC_AVX2) || defined(PC_AVX512) || defined(PC_NEON)
#define HAS_FMA
#endif

#ifdef PC_FLOAT64
#define BY_WIDTH(narrow, wide) wide
#else
#define BY_WIDTH(narrow, wide) narrow
#endif

typedef BY_WIDTH(uint32_t, uint64_t) real_word;
typedef real reals __attribute__((vector_size(VECTOR_BYTES)));
typedef real_word words __attribute__((vector_size(VECTOR_BYTES))); // bits, or masks

enum {
  REAL_BITS = 8 * sizeof(real),
  FRACTION_BITS = BY_WIDTH(23, 52),
  EXPONENT_BIAS = BY_WIDTH(127, 1023),
};

#define LEAST_NORMAL BY_WIDTH(FLT_MIN, DBL_MIN)
#define LARGEST BY_WIDTH(FLT_MAX, DBL_MAX)
#define SIGN_BIT ((real_word)1 << (REAL_BITS - 1))
// Adding it rounds a number to an integer, which then lies in the lowest bits of the sum.
#define ROUNDER BY_WIDTH(0x1.8p23f, 0x1.8p52)

#define REINTERPRET(type, value)                                                                   \
  ((union {                                                                                        \
     __typeof__(value) from;                                                                       \
     type to;                                                                                      \
   }){value}                                                                                       \
       .to)
PC_INLINE vreal to_vreal(reals x) { return REINTERPRET(vreal, x); }
PC_INLINE reals to_reals(vreal x) { return REINTERPRET(reals, x); }
PC_INLINE vint to_vint(words x) { return REINTERPRET(vint, x); }

PC_INLINE reals all(real x) { return x - (reals){0}; }
PC_INLINE bool any(words mask) { return v_any(to_vint(mask)); }
PC_INLINE reals only_where(words mask, reals x) { return (reals)(mask & (words)x); }
PC_INLINE reals magnitude_of(reals x) { return (reals)((words)x & ~SIGN_BIT); }
PC_INLINE words sign_bit_of(reals x) { return (words)x & SIGN_BIT; }
PC_INLINE reals flipped(reals x, words sign) { return (reals)((words)x ^ sign); }
PC_INLINE reals with_sign_of(reals x, reals size) {
  return flipped(magnitude_of(size), sign_bit_of(x));
}
PC_INLINE words is_within(reals x, real low, real high) {
  return (words)(x >= low) & (words)(x <= high);
}

PC_INLINE reals choose(words mask, reals a, reals b) {
#ifdef PC_SCALAR
  return (reals)((mask & (words)a) | (~mask & (words)b));
#else
  return REAL(select)(to_vint(mask), a, b);
#endif
}

PC_INLINE reals multiply_add(reals a, reals b, reals c) {
#ifdef HAS_FMA
  return REAL(fma)(a, b, c);
#else
  return a * b + c;
#endif
}

// These give `x` if it is NaN.
#if defined(X86)
PC_INLINE reals no_less(reals x, real low) {
  return BY_WIDTH(X86(max_ps), X86(max_pd))(all(low), x);
}
PC_INLINE reals no_more(reals x, real high) {
  return BY_WIDTH(X86(min_ps), X86(min_pd))(all(high), x);
}
#elif defined(PC_NEON)
PC_INLINE reals no_less(reals x, real low) { return REAL(max)(x, all(low)); }
PC_INLINE reals no_more(reals x, real high) { return REAL(min)(x, all(high)); }
#else
PC_INLINE reals no_less(reals x, real low) { return choose((words)(x < low), all(low), x); }
PC_INLINE reals no_more(reals x, real high) { return choose((words)(x > high), all(high), x); }
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define SERIES(x, coefficients) series_at(x, coefficients, COUNT_OF(coefficients), true)
// As one chain, which saves a product where other work hides the wait.
#define PLAIN_SERIES(x, coefficients) series_at(x, coefficients, COUNT_OF(coefficients), false)

// The highest power comes first. A long series starts as two chains, of its odd and even terms,
// which halves the wait; the last terms, whose roundings matter, are added one by one.
PC_INLINE reals series_at(reals x, const real *coefficients, int count, bool may_pair) {
  const int paired = may_pair && count > 6 ? (count - 2) & ~1 : 2;
  reals odd = all(coefficients[0]), even = all(coefficients[1]);
#pragma GCC unroll 16
  for (int k = 2; k < paired; k += 2) {
    odd = multiply_add(odd, x * x, all(coefficients[k]));
    even = multiply_add(even, x * x, all(coefficients[k + 1]));
  }
  reals sum = multiply_add(odd, x, even);
#pragma GCC unroll 8
  for (int k = paired; k < count; k++)
    sum = multiply_add(sum, x, all(coefficients[k]));
  return sum;
}

// The high part is short, so its product with any exponent is exact.
#define LN2_HIGH BY_WIDTH(0x1.62e4p-1f, 0x1.62e42fefa38p-1)
#define LN2_LOW BY_WIDTH(0x1.7f7d1cp-20f, 0x1.ef35793c7673p-45)
#define LN2 ((real)0.69314718055994530942)
#define LOG2_E ((real)1.44269504088896340736)
