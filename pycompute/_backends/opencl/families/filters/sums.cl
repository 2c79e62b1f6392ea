// The arithmetic of a correlation, in SUM. Taps are taken row by row, as on the CPU.
#include "filters/halves.cl"

#define IS_EXACT (!PIXEL_FLOAT && !TAP_FLOAT)
#define LOWEST (OUT_SIGNED ? SHRT_MIN : 0)
#define HIGHEST (OUT_SIGNED ? SHRT_MAX : OUT_SIZE == 2 ? USHRT_MAX : UCHAR_MAX)

// Whether floats hold every sum of pixels under whole taps whose magnitudes add up to this.
INLINE bool fits_floats(float magnitudes) {
  return (PIXEL_SIZE == 1 ? UCHAR_MAX : USHRT_MAX) * magnitudes < 0x1p22f;
}

// The CPU does not fuse for integers, which only shows if a product is rounded.
INLINE SUM with_product(SUM sum, SUM value, SUM tap) {
#if SUM_SIZE == 4 && (PIXEL_FLOAT || IS_EXACT)
  return fma(value, tap, sum);
#else
  return sum + value * tap;
#endif
}

#if SUM_FLOAT
INLINE OUT narrowed(SUM x) {
#if OUT_FLOAT
  return float_result(x);
#else
  if (OUT_SIGNED && !IS_EXACT && isnan(x))
    return 0;
  x = fmin(fmax(x, (SUM)LOWEST), (SUM)HIGHEST);
  if (ROUNDING == NEAREST_EVEN && SUM_SIZE == 4)
    return as_int((float)x + 0x1.8p23f); // which leaves the integer in the low bits
  const SUM whole = ROUNDING == NEAREST_EVEN ? rint(x) : ROUNDING == TO_ZERO ? x : floor(x);
  return (int)whole + (ROUNDING == NEAREST_UP && x - whole >= 0.5f);
#endif
}

INLINE OUT divided(SUM sum, SUM divisor) { return narrowed(DIVIDES ? sum / divisor : sum); }
#else
// For devices without double.
INLINE OUT divided(long sum, long divisor) {
#if OUT_FLOAT
  return (float)sum / (float)divisor;
#else
  if (divisor < 0)
    sum = -sum, divisor = -divisor;
  const long below = sum / divisor - (sum % divisor < 0), rest = sum - below * divisor;
  const bool is_tie = 2 * rest == divisor, is_past = 2 * rest > divisor;
  const bool rises = ROUNDING == NEAREST_EVEN ? is_past || (is_tie && below & 1)
                     : ROUNDING == NEAREST_UP ? is_past || is_tie
                                              : ROUNDING == TO_ZERO && sum < 0 && rest;
  return clamp(below + rises, (long)LOWEST, (long)HIGHEST);
#endif
}
#endif
