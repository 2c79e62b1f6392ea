// The element-wise functions of integers.

#if T_SIZE == 8
typedef ulong natural;
#else
typedef uint natural;
#endif

INLINE OUT absdiff(T a, T b, numbers n) { return finish(max(a, b) - min(a, b)); }
INLINE OUT convert(T x, numbers n) { return finish(x); }
INLINE OUT bitwise_and(T a, T b, numbers n) { return a & b; }
INLINE OUT bitwise_or(T a, T b, numbers n) { return a | b; }
INLINE OUT bitwise_xor(T a, T b, numbers n) { return a ^ b; }
INLINE OUT bitwise_not(T a, numbers n) { return ~a; }
INLINE OUT multiply(T a, T b, numbers n) { return finish(a * b); }

// 255 is odd, so there are no ties. For 16 bits, the short product is much cheaper than a division.
INLINE T floor_by_255(T p) {
  if (A_SIZE + B_SIZE == 2)
    return p * 0x8081u >> 23;
  return (p < 0 ? p - 254 : p) / 255;
}

INLINE OUT multiply_div255(T a, T b, numbers n) {
  const T p = a * b;
  return finish(ROUNDING == TO_ZERO ? p / 255 : floor_by_255(ROUNDING == FLOOR ? p : p + 127));
}

// The scale is the shift.
INLINE OUT multiply_shift(T a, T b, numbers n) {
  const int shift = n.scale;
  const T p = a * b, quotient = p >> shift;
  const natural mask = ((natural)1 << shift) - 1;
  const natural bias = ROUNDING == FLOOR        ? 0
                       : ROUNDING == TO_ZERO    ? (p < 0 ? mask : 0)
                       : ROUNDING == NEAREST_UP ? mask / 2 + 1
                                                : mask / 2 + (quotient & 1);
  return finish(quotient + (T)(((p & mask) + bias) >> shift));
}

#if defined(cl_khr_fp64) && !OUT_FLOAT
INLINE OUT multiply_scaled(T a, T b, numbers n) { return from_double((double)(a * b) * n.scale); }
#endif

INLINE OUT blend(T a, T b, T alpha, numbers n) {
  return floor_by_255(a * alpha + b * (255 - alpha) + 127);
}

INLINE natural square_of(T x, T y) { return (natural)(x * x) + (natural)(y * y); }

INLINE OUT threshold_square(T x, T y, numbers n) { return square_of(x, y) > n.offset ? 255 : 0; }

INLINE OUT threshold_sum(T x, T y, numbers n) {
  return min((int)(abs(x) + abs(y)), SHRT_MAX) > n.offset ? 255 : 0;
}

INLINE OUT magnitude_l1(T x, T y, numbers n) { return finish(abs(x) + abs(y)); }

// The root rounds above r once the square exceeds r^2 + r.
INLINE OUT magnitude_l2(T x, T y, numbers n) {
  const natural square = square_of(x, y);
  T root = sqrt((float)square);
  if (T_SIZE == 8 && root > 1000) // float32 is too coarse, so one step of Newton's follows
    root += convert_int_rtn((float)(T)(square - (natural)root * root) / (2.0f * root));
  return finish(root + ((T)(square - (natural)root * root) > root));
}

// Adding this to a small float rounds it, and leaves the integer in the low bits.
#define ROUNDER 0x1.8p23f

// floor(512 * shorter / longer). For 16 bits, a rough quotient and its exact remainder are enough.
INLINE float slope_of(float shorter, float longer) {
  if (A_SIZE > 2)
    return floor(shorter * 512 / longer);
  const float near = fma(shorter * 512, native_recip(longer), ROUNDER) - ROUNDER;
  return near - (fma(-near, longer, shorter * 512) < 0 ? 1.0f : 0.0f);
}

INLINE float rounded_product(float a, float b, float plus) {
  return fma(a, b, ROUNDER) - (ROUNDER - plus);
}

INLINE float times_sign(float a, float b) { return as_float(as_int(a) ^ (as_int(b) & INT_MIN)); }

// The CPU's fixed-point steps, in 128ths of the result's unit. Floats give the same whole numbers
// for each of the 513 slopes, and GPUs have more units for them. `c` fits atan(t) / t in t^2.
INLINE OUT whole_angle(float x, float y, float quarter, bool is_signed, float3 c) {
  const float longer = fmax(fmax(fabs(x), fabs(y)), 1);
  const float slope = slope_of(fmin(fabs(x), fabs(y)), longer);
  const float t = fmin(fma(slope, 0x1p-9f, 31 * 0x1p-15f), 1 - 0x1p-15f);
  const float square = fma(t, t, ROUNDER * 0x1p-15f) - ROUNDER * 0x1p-15f;
  const float fit = rounded_product(rounded_product(c.z, square, c.y), square, c.x);
  const float octant = rounded_product(fit, t, 0);
  const float off_axis = times_sign(fabs(y) == longer ? -octant : octant - quarter, x);
  const float angle =
      is_signed ? times_sign(quarter + off_axis, y) : quarter + times_sign(off_axis, y);
  return as_int(fma(angle + 0.5f, 0x1p-7f, ROUNDER));
}

INLINE OUT phase_signed(T x, T y, numbers n) {
  return whole_angle(x, y, 64 << 7, true, (float3)(5190, -1505, 413));
}
INLINE OUT phase_unsigned(T x, T y, numbers n) {
  return whole_angle(x, y, 90 << 7, false, (float3)(7299, -2117, 581));
}
