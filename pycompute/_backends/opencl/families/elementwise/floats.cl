// The element-wise functions of floats.

INLINE OUT absdiff(T a, T b, numbers n) { return finish(fabs(a - b)); }
INLINE OUT convert(T x, numbers n) { return finish(x); }
INLINE OUT round_down(T x, numbers n) { return floor(x); }
INLINE OUT magnitude_l1(T x, T y, numbers n) { return fabs(x) + fabs(y); }

#if NUMBER_SIZE == T_SIZE
INLINE OUT scale_and_offset(T x, numbers n) { return finish(x * n.scale + n.offset); }
INLINE OUT blend_fraction(T a, T b, numbers n) { return finish((a - b) * n.scale + b); }

// Where the scale may bring back a product that left the range, it meets the factor to blame first.
INLINE OUT multiply(T a, T b, numbers n) {
  const T product = a * b;
  const bool shrinks = n.scale < 1, blames_a = shrinks ? fabs(a) > fabs(b) : fabs(a) < fabs(b);
  const bool lost =
      shrinks ? isinf(product) : product == 0 || (!isnormal(product) && isfinite(product));
  return finish(lost ? (blames_a ? a * n.scale * b : b * n.scale * a) : product * n.scale);
}
#else
// For a device without float64: each number is a float and what that leaves out, and so is x.
INLINE OUT scale_and_offset_in_parts(A x, numbers n) {
  const float head = x, tail = A_FLOAT ? 0 : (long)x - (long)head;
  const float rough = fma(head, n.scale.x, n.offset.x);
  return isfinite(rough) ? rough + fma(head, n.scale.y, fma(tail, n.scale.x, n.offset.y)) : rough;
}
#endif

// Measured in a power of two near the longer side, the squares neither overflow nor underflow.
INLINE OUT magnitude_l2(float x, float y, numbers n) {
  const int unit = max(as_int(x) & 0x7E000000, as_int(y) & 0x7E000000) | 0x00800000;
  x *= as_float(0x7F000000 - unit), y *= as_float(0x7F000000 - unit);
  return sqrt(x * x + y * y) * as_float(unit);
}

INLINE float angle_below(float x, float y, float period) {
  const float width = fabs(x), height = fabs(y);
  const bool steep = height > width;
  const float t =
      width == height ? width != 0 : (steep ? width : height) / (steep ? height : width);
  // A minimax fit of atan(t) / t in t^2 on [0, 1], good to 3e-7.
  const float s = t * t;
  float angle = fma(fma(fma(0.00681179f, s, -0.03360422f), s, 0.07962367f), s, -0.13233342f);
  angle = fma(fma(fma(angle, s, 0.19807816f), s, -0.33317368f), s, 0.99999611f) * t;
  angle = steep ? M_PI_2_F - angle : angle;
  angle = signbit(x) ? M_PI_F - angle : angle;
  angle = signbit(y) ? period - angle : angle;
  return angle >= period ? 0 : angle;
}

INLINE OUT phase_signed(T x, T y, numbers n) { return angle_below(x, y, 2 * M_PI_F); }
INLINE OUT phase_unsigned(T x, T y, numbers n) { return angle_below(x, y, M_PI_F); }
