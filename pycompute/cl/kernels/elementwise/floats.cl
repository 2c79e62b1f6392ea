// The element-wise functions of floats.

INLINE OUT absdiff(T a, T b, numbers n) { return finish(fabs(a - b)); }
INLINE OUT multiply(T a, T b, numbers n) { return finish(a * b * n.scale); }
INLINE OUT scale_and_offset(T x, numbers n) { return finish(x * n.scale + n.offset); }
INLINE OUT convert(T x, numbers n) { return finish(x); }
INLINE OUT round_down(T x, numbers n) { return floor(x); }
INLINE OUT magnitude_l1(T x, T y, numbers n) { return fabs(x) + fabs(y); }
INLINE OUT magnitude_l2(T x, T y, numbers n) { return sqrt(x * x + y * y); }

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
