// exp, and the functions that are built on it.
#pragma once

#include "math/reals.h"

// (exp(r) - 1 - r) / r² for |r| up to ln(2) / 2.
#ifdef PC_FLOAT64
static const real EXP_TAIL[] = {
    2.506093578351021e-08,  2.762630249495724e-07, 2.755738553664943e-06, 2.4801504513499593e-05,
    0.00019841269742804554, 0.0013888888932320554, 0.00833333333337905,   0.04166666666657377,
    0.16666666666666605,    0.5000000000000006};
#else
static const real EXP_TAIL[] = {0.0013864212f, 0.008366539f, 0.041667506f, 0.16666543f,
                                0.49999997f};
#endif

// A number as n ln(2) + rest. The lowest bits of `biased` hold n plus a bias.
typedef struct {
  reals n, rest;
  words biased;
} octaves;

PC_INLINE octaves octaves_of(reals x, int bias) {
  const reals biased = multiply_add(x, all(LOG2_E), all(ROUNDER + bias));
  const reals n = biased - (ROUNDER + bias);
  const reals rest = multiply_add(n, all(-LN2_LOW), multiply_add(n, all(-LN2_HIGH), x));
  return (octaves){n, rest, (words)biased};
}

// 2^n goes in as two factors, which reach every subnormal and infinity with one rounding. At the
// lowest n they are zeros, which spares very low arguments the processor's slow underflow.
enum { TWO_BIASES = 2 * EXPONENT_BIAS };

PC_INLINE reals scaled(reals x, words twice_biased) {
  const words half = twice_biased >> 1;
  return x * (reals)(half << FRACTION_BITS) * (reals)((twice_biased - half) << FRACTION_BITS);
}

PC_INLINE reals within_two_factors(reals x, real octave) {
  return no_more(no_less(x, -TWO_BIASES * octave), TWO_BIASES * octave);
}

PC_INLINE reals exp_of_rest(reals r) {
  return multiply_add(multiply_add(SERIES(r, EXP_TAIL), r, all(1)), r, all(1));
}

PC_INLINE reals exp_of(reals x) {
  const octaves parts = octaves_of(within_two_factors(x, LN2), TWO_BIASES);
  return scaled(exp_of_rest(parts.rest), parts.biased);
}

PC_INLINE reals exp2_of(reals x) {
  x = within_two_factors(x, 1);
  const reals biased = x + (ROUNDER + TWO_BIASES), n = biased - (ROUNDER + TWO_BIASES);
  return scaled(exp_of_rest((x - n) * LN2), (words)biased);
}

// exp(x) - 1 where 2^n is a normal number. A zero may lose its sign.
PC_INLINE reals expm1_of_moderate(reals x) {
  const octaves parts = octaves_of(x, EXPONENT_BIAS);
  const reals r = parts.rest, power = (reals)(parts.biased << FRACTION_BITS);
  return multiply_add(multiply_add(SERIES(r, EXP_TAIL), r * r, r), power, power - 1);
}

// Where it is rare, exp gives the same.
PC_INLINE words expm1_is_rare(reals x) { return (words)(x > EXPONENT_BIAS * LN2); }
PC_INLINE reals usual_expm1(reals x) { return with_sign_of(x, expm1_of_moderate(no_less(x, -40))); }

PC_INLINE reals tanh_of(reals x) {
  const reals size = no_more(magnitude_of(x), 20), grown = expm1_of_moderate(size + size);
  return flipped(grown / (grown + 2), sign_bit_of(x));
}

// 1 / (1 + exp(-x)), without an overflow on the way to the least results.
PC_INLINE reals expit_of(reals x) {
  const octaves parts = octaves_of(no_less(-magnitude_of(x), -TWO_BIASES * LN2), TWO_BIASES);
  const reals small = scaled(exp_of_rest(parts.rest), parts.biased);
  return choose((words)(x < 0), small, all(1)) / (small + 1);
}

// log(erfc(x)) / x + 1 from 0 to the reach, beyond which erf rounds to 1.
#define ERF_REACH BY_WIDTH(4, 6)
#ifdef PC_FLOAT64
static const real ERFC_EXPONENT[] = {
    3.599980769692301e-15,   -1.6183370655677833e-13, 3.3715178235845915e-12,
    -4.310932263551862e-11,  3.768778534869592e-10,   -2.365736546875872e-09,
    1.079905865858225e-08,   -3.468330926575448e-08,  6.603110346984639e-08,
    1.0992474568201494e-08,  -5.692564093419247e-07,  2.035072710935679e-06,
    -3.1303676780908837e-06, -3.1721941999735544e-06, 2.957759377333889e-05,
    -6.442161208087165e-05,  -2.5903986165265953e-05, 0.0005901322583775454,
    -0.0016962076286554217,  0.00020919484716614407,  0.01912844699379965,
    -0.10277260330135723,    -0.6366197723675898,     -0.12837916709551256};
#else
static const real ERFC_EXPONENT[] = {9.323613e-06f,  -0.00011826558f, 0.00063516485f,
                                     -0.0016715261f, 0.00016523353f,  0.019150175f,
                                     -0.10277693f,   -0.6366195f,     -0.12837917f};
#endif

// As -expm1(log(erfc)), one formula is accurate both near 0 and near 1.
PC_INLINE reals erf_of(reals x) {
  const reals size = no_more(magnitude_of(x), ERF_REACH);
  return with_sign_of(x, expm1_of_moderate(multiply_add(SERIES(size, ERFC_EXPONENT), size, -size)));
}
