// remap, or warp_affine if AFFINE: a work-item reads one pixel at a point of the source, with the
// arithmetic of csrc/image/geometry/interpolate.c.
#include "borders.cl"

#if AFFINE
typedef double real;
#else
typedef float real;
#endif

enum { FRACTION_BITS = 10, WEIGHT_BITS = 14 };

// A point's two neighbours along an axis, where -1 is the border value, and the second's weight.
typedef struct {
  int first, second;
#if T_FLOAT
  float fraction;
#else
  int fraction;
#endif
} neighbours;

// An `inner` point is well inside the image, which spares it the border and 64-bit arithmetic.
INLINE neighbours neighbours_of(real at, int length, int border, const bool inner) {
  if (!inner && !isfinite(at))
    return (neighbours){-1, -1, 0};
  if (!inner && fabs(at) > 0x1p40f)
    at = border == REFLECT101 ? fmod(at, (real)(2 * max(length - 1, 1)))
                              : copysign((real)0x1p40f, at);
  const int bits = T_FLOAT ? 0 : BILINEAR * FRACTION_BITS;
#if BILINEAR && T_FLOAT
  // A point that misses a pixel only by rounding takes nothing from the next.
#if AFFINE
  at = at + 0x1.8p28 - 0x1.8p28;
#else
  at = fabs(at) <= 0x1p-25f ? 0 : at;
#endif
  const real whole = floor(at);
#elif BILINEAR || AFFINE // whose inverse matrix breaks the ties of nearest
  const real whole = rint(at * (1 << bits));
#else
  const real whole = rint(at) + (at - rint(at) == 0.5f);
#endif
  const long fixed = inner ? (long)(int)whole : (long)whole, index = fixed >> bits;
  neighbours near = {index, index + BILINEAR};
  if (T_FLOAT)
    near.fraction = at - whole;
  else
    near.fraction = fixed & ((1 << bits) - 1);
  if (!inner) {
    near.first = border_index(index, length, border);
    near.second = border_index(index + BILINEAR, length, border);
  }
  return near;
}

#if T_FLOAT
// Where the fraction is 0, b does not count even if it is NaN or infinite.
INLINE float between(float a, float b, float fraction) {
  return fma(a, 1 - fraction, fraction == 0 ? 0 : b * fraction);
}

// Mixing a float with itself may change it, so a neighbour that repeats is left out.
INLINE T interpolate(T a, T b, T c, T d, neighbours x, neighbours y) {
  if (max(x.first, x.second) < 0 || max(y.first, y.second) < 0)
    return a;
  const float across = x.first == x.second ? 0 : x.fraction;
  return between(between(a, b, across), between(c, d, across),
                 y.first == y.second ? 0 : y.fraction);
}
#else
INLINE T interpolate(T a, T b, T c, T d, neighbours x, neighbours y) {
  const int right = x.fraction << (WEIGHT_BITS - FRACTION_BITS), left = (1 << WEIGHT_BITS) - right;
  const int rounding = 1 << (FRACTION_BITS - 1);
  const int lower_left = (left * y.fraction + rounding) >> FRACTION_BITS;
  const int lower_right = (right * y.fraction + rounding) >> FRACTION_BITS;
  const int sum =
      a * (left - lower_left) + b * (right - lower_right) + c * lower_left + d * lower_right;
  return (sum + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS;
}
#endif

typedef struct {
  global const char *start;
  long stride;
  int width, height, border;
  T blank;
} source;

INLINE T neighbour(source from, int x, int y, int channel, const bool inner) {
  if (!inner && (x | y) < 0)
    return from.blank;
  return ((global const T *)(from.start + y * from.stride))[x * CHANNELS + channel];
}

INLINE void read_point(T *pixel, source from, real at_x, real at_y, const bool inner) {
  const neighbours x = neighbours_of(at_x, from.width, from.border, inner);
  const neighbours y = neighbours_of(at_y, from.height, from.border, inner);
  UNROLLED_FOR (int c = 0; c < CHANNELS; c++) {
    pixel[c] = neighbour(from, x.first, y.first, c, inner);
    if (BILINEAR)
      pixel[c] = interpolate(pixel[c], neighbour(from, x.second, y.first, c, inner),
                             neighbour(from, x.first, y.second, c, inner),
                             neighbour(from, x.second, y.second, c, inner), x, y);
  }
}

// `xs` and `ys` are the maps, or else the rows of the inverse matrix.
kernel void sample(TENSOR2(src), TENSOR2(xs), TENSOR2(ys), TENSOR2(out), long left, long top,
                   long right, long bottom, int width, int height, int border, T blank) {
  const long column = left + get_global_id(0), row = top + get_global_id(1);
  if (column >= right || row >= bottom)
    return;
#if AFFINE
  global const double *p = START(double, xs), *q = START(double, ys);
  const real at_x = p[0] * column + (p[1] * row + p[2]), at_y = q[0] * column + (q[1] * row + q[2]);
#else
  const real at_x = ROW(float, xs, row)[column], at_y = ROW(float, ys, row)[column];
#endif
  const source from = {START(char, src), src_stride_y, width, height, border, blank};
  T pixel[CHANNELS];
  if (at_x >= 0 && at_x < width - 2 && at_y >= 0 && at_y < height - 2)
    read_point(pixel, from, at_x, at_y, true);
  else
    read_point(pixel, from, at_x, at_y, false);
  UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
    ROW(T, out, row)[column * CHANNELS + c] = pixel[c];
}
