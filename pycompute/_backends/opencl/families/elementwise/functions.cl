// The element-wise functions. They work in T, which holds each operand and the exact result, and
// give OUT under the policies WRAPS and ROUNDING.

typedef struct {
  NUMBER scale, offset;
} numbers;

#if defined(cl_khr_fp64) && !OUT_FLOAT
// Not every driver's saturating conversions make 0 of NaN, as OpenCL says they must.
INLINE OUT from_double(double x) {
  double whole = ROUNDING == NEAREST_EVEN ? rint(x) : ROUNDING == TO_ZERO ? trunc(x) : floor(x);
  if (ROUNDING == NEAREST_UP && x - whole >= 0.5)
    whole += 1;
  if (WRAPS)
    return isfinite(x) ? convert_uint_sat(whole - floor(whole * 0x1p-32) * 0x1p32) : 0;
  const int rounded = ROUNDING == NEAREST_EVEN ? convert_int_sat_rte(x) : convert_int_sat(whole);
  return isnan(x) ? 0 : CONVERT(OUT, _sat)(rounded);
}
#endif

INLINE OUT finish(T x) {
#if OUT_FLOAT
  return x;
#elif T_FLOAT && T_SIZE == 8
  return from_double(x);
#elif T_FLOAT
  const float whole = ROUNDING == NEAREST_EVEN ? rint(x)
                      : ROUNDING == TO_ZERO    ? trunc(x)
                                               : floor(x);
  const int rounded = convert_int_sat(whole + (ROUNDING == NEAREST_UP && x - whole >= 0.5f));
  return isnan(x) ? 0 : CONVERT(OUT, _sat)(rounded);
#else
  return WRAPS ? (OUT)x : CONVERT(OUT, _sat)(x);
#endif
}

INLINE OUT copy(T x, numbers n) { return x; }
INLINE OUT add(T a, T b, numbers n) { return finish(a + b); }
INLINE OUT subtract(T a, T b, numbers n) { return finish(a - b); }
INLINE OUT threshold(T x, T level, numbers n) { return x > level ? 255 : 0; }

#if T_FLOAT
#include "elementwise/floats.cl"
#else
#include "elementwise/integers.cl"
#endif
