// Sines and cosines, and the way back from a point to its angle and distance.
#pragma once

#include "math/reals.h"

// Series in r²: (sin(r) / r - 1) / r² and (cos(r) - 1) / r² for |r| a little beyond pi / 4, and
// (atan(r) / r - 1) / r² for |r| up to 1/2.
#ifdef PC_FLOAT64
static const real SIN_TAIL[] = {1.5896755549779332e-10, -2.5050757899143634e-08,
                                2.755731369439425e-06,  -0.00019841269829829898,
                                0.008333333333322469,   -0.16666666666666632};
static const real COS_TAIL[] = {-1.135787723407135e-11,
                                2.0875687287995814e-09,
                                -2.7557314071838625e-07,
                                2.480158728844419e-05,
                                -0.0013888888888872325,
                                0.04166666666666659,
                                -0.5};
static const real ATAN_TAIL[] = {
    0.01013542349163672, -0.027462739039648895, 0.04188322163895823, -0.051226884119592704,
    0.05858461306493018, -0.06663836095860246,  0.07692076573451619, -0.0909089642702261,
    0.11111110667503973, -0.14285714276583802,  0.19999999999905607, -0.33333333333332993};
#else
static const real SIN_TAIL[] = {-0.00019506023f, 0.008332098f, -0.16666654f};
static const real COS_TAIL[] = {2.4414254e-05f, -0.0013887142f, 0.04166664f, -0.5f};
static const real ATAN_TAIL[] = {-0.05139337f, 0.1016408f, -0.14175852f, 0.19994295f, -0.33333236f};
#endif

// Parts that add up to pi / 2, and the largest angle for which they are enough. Without FMA they
// are short, so that their multiples are exact.
#if defined(HAS_FMA) && defined(PC_FLOAT64)
static const real RIGHT_ANGLE[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54,
                                   -0x1.f1976b7ed8fbcp-110};
#define ANGLE_REACH 0x1p40
#elif defined(HAS_FMA)
static const real RIGHT_ANGLE[] = {0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
#define ANGLE_REACH 0x1p18f
#elif defined(PC_FLOAT64)
static const real RIGHT_ANGLE[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                   0x1.b839a252049c1p-104};
#define ANGLE_REACH 0x1p20
#else
static const real RIGHT_ANGLE[] = {0x1.92p0f, 0x1.fb4p-12f, 0x1.444p-24f, 0x1.68cp-39f,
                                   0x1.1a6264p-54f};
#define ANGLE_REACH 0x1p13f
#endif

PC_INLINE words angle_is_rare(reals x) { return (words)(magnitude_of(x) > ANGLE_REACH); }

// sin(x + right_angles * pi / 2).
PC_INLINE reals turned_sin(reals x, int right_angles) {
  const reals rounder = all(ROUNDER + right_angles);
  const reals biased = multiply_add(x, all((real)0.63661977236758134308), rounder);
  const reals n = biased - rounder;
  reals r = x;
#pragma GCC unroll 8
  for (int k = 0; k < COUNT_OF(RIGHT_ANGLE); k++)
    r = multiply_add(n, all(-RIGHT_ANGLE[k]), r);
  const reals square = r * r;
  const reals sine = multiply_add(SERIES(square, SIN_TAIL), square * r, r);
  const reals cosine = multiply_add(SERIES(square, COS_TAIL), square, all(1));
  const words quadrant = (words)biased;
  return flipped(choose(-(quadrant & 1), cosine, sine), (quadrant << (REAL_BITS - 2)) & SIGN_BIT);
}

PC_INLINE reals usual_sin(reals x) {
  return flipped(turned_sin(magnitude_of(x), 0), sign_bit_of(x));
}
PC_INLINE reals usual_cos(reals x) { return turned_sin(magnitude_of(x), 1); }

// An angle as eighths * pi / 4 + rest.
typedef struct {
  reals eighths, rest;
} angle;

// Where the mask is set, the angle's mirror image in the line at `axis` eighths of a turn.
PC_INLINE angle mirrored(words mask, angle a, int axis) {
  const words sign = mask & SIGN_BIT;
  return (angle){flipped(a.eighths, sign) + only_where(mask, all(2 * axis)), flipped(a.rest, sign)};
}

// For a point of the first quadrant other than the origin. It is measured from the nearest of the
// axes and the diagonal.
PC_INLINE angle angle_of(reals y, reals x) {
  const words is_steep = (words)(y > x);
  const reals low = choose(is_steep, x, y), high = choose(is_steep, y, x);
  const words is_diagonal = (words)(low + low > high);
  const reals r = (low - only_where(is_diagonal, high)) / (high + only_where(is_diagonal, low));
  const reals square = r * r, rest = multiply_add(SERIES(square, ATAN_TAIL), square * r, r);
  return mirrored(is_steep, (angle){only_where(is_diagonal, all(1)), rest}, 1);
}

// The high part of pi / 4 is short, so that its multiples are exact.
PC_INLINE reals radians_of(angle a) {
  const real high = BY_WIDTH(0x1.921fbp-1f, 0x1.921fb54442d18p-1);
  const real low = BY_WIDTH(0x1.5110b4p-23f, 0x1.1a62633145c07p-55);
  return multiply_add(a.eighths, all(high), multiply_add(a.eighths, all(low), a.rest));
}

PC_INLINE reals arctan_of(reals x) {
  return flipped(radians_of(angle_of(magnitude_of(x), all(1))), sign_bit_of(x));
}

PC_INLINE words arctan2_is_rare(reals y, reals x) {
  return (words)(magnitude_of(y) + magnitude_of(x) > LARGEST);
}

PC_INLINE reals usual_arctan2(reals y, reals x) {
  const words is_left = -((words)x >> (REAL_BITS - 1));
  const words is_origin = (words)((reals)((words)x | (words)y) == 0);
  const angle folded = angle_of(magnitude_of(y), magnitude_of(x) + only_where(is_origin, all(1)));
  return flipped(radians_of(mirrored(is_left, folded, 2)), sign_bit_of(y));
}

PC_INLINE reals sum_of_squares(reals x, reals y) { return multiply_add(x, x, y * y); }

// The squares overflow, or lose bits that matter.
PC_INLINE words hypot_is_rare(reals x, reals y) {
  return ~is_within(sum_of_squares(x, y), LEAST_NORMAL * 0x1p8f, LARGEST) &
         (words)((reals)((words)x | (words)y) != 0);
}

PC_INLINE reals usual_hypot(reals x, reals y) {
  return to_reals(REAL(sqrt)(to_vreal(sum_of_squares(x, y))));
}
