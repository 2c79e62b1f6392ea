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

// For x up to 64, which lets float32 be quicker than `exp_of`, within 2.5 units in the last place.
// The series is scaled down by 2^33, so that one multiplication rounds to a subnormal.
#if defined(PC_FLOAT64)
PC_INLINE reals exp_to_64(reals x) { return exp_of(x); }
#elif VECTOR_BYTES == 64
// 2^(i / 32)
static const float POWERS[] = {
    1,          1.0218972f, 1.0442737f, 1.0671405f, 1.0905077f, 1.1143868f, 1.1387886f, 1.1637249f,
    1.1892071f, 1.2152474f, 1.2418578f, 1.269051f,  1.2968396f, 1.3252367f, 1.3542556f, 1.38391f,
    1.4142135f, 1.4451808f, 1.4768262f, 1.5091645f, 1.5422108f, 1.5759809f, 1.6104903f, 1.6457555f,
    1.6817929f, 1.7186193f, 1.7562522f, 1.7947091f, 1.8340081f, 1.8741677f, 1.9152066f, 1.9571441f};

PC_INLINE reals exp_to_64(reals x) {
  static const real series[] = {0.5f * 0x1p-33f, 1.0000147f * 0x1p-33f, 0x1p-33f};
  x = no_less(x, -110.9f);
  const reals biased = multiply_add(x, all(32 * LOG2_E), all(ROUNDER + 32 * 33));
  const reals n = biased - (ROUNDER + 32 * 33);
  const reals rest = multiply_add(n, all(1.9046543e-9f / 32), multiply_add(n, all(-LN2 / 32), x));
  // The bits that chose the entry move into its fraction, so the table has them taken off.
  const words lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const words low = (words)v_load(POWERS) - (lanes << 18);
  const words high = (words)v_load(POWERS + 16) - ((lanes + 16) << 18);
  const words entry = (words)_mm512_permutex2var_epi32((vint)low, (vint)biased, (vint)high);
  return SERIES(rest, series) * (reals)(entry + ((words)biased << 18));
}
#else
PC_INLINE reals exp_to_64(reals x) {
  static const real series[] = {0.008290281f * 0x1p-33f, 0.041898098f * 0x1p-33f,
                                0.16667637f * 0x1p-33f,  0.49999148f * 0x1p-33f,
                                0.9999997f * 0x1p-33f,   0x1p-33f};
  const octaves parts = octaves_of(no_less(x, -110.9f), EXPONENT_BIAS + 33);
  return SERIES(parts.rest, series) * (reals)(parts.biased << FRACTION_BITS);
}
#endif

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

#ifndef PC_FLOAT64
// Quicker than `tanh_of`, but up to 5 units in the last place off. It is x times a ratio of
// polynomials. Beyond |x| = 9 the ratio is held fixed, so the product passes 1 and is clamped.
PC_INLINE reals rough_tanh(reals x) {
  static const real above[] = {1.3419851e-08f, 2.0661286e-05f, 0.0034989975f, 0.13383982f, 1};
  static const real below[] = {7.804742e-07f, 0.00032910408f, 0.025890213f, 0.46717304f, 1};
  const reals square = no_more(x * x, 81);
  return no_more(no_less(x * (SERIES(square, above) / SERIES(square, below)), -1), 1);
}
#endif

// 1 / (1 + exp(-x)), without an overflow on the way to the least results.
PC_INLINE reals expit_of(reals x) {
  const reals grown = exp_to_64(no_more(x, 40));
  return grown / (grown + 1);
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
