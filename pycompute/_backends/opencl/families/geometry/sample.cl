// remap, or a warp by a matrix of MATRIX_ROWS rows, with the arithmetic of csrc/image/geometry/. A
// work-item reads one point of the source: all its CHANNELS, or if that is 0, one of many. Its
// coordinates have the type REAL.
#include "borders.cl"
#include "geometry/planes.cl"
#include "pixels.cl"

enum { FRACTION_BITS = 10, WEIGHT_BITS = 14 };

#define MIXES_FLOATS (BILINEAR && PIXEL_SIZE > 1)
#if !MIXES_FLOATS
typedef int weight;
typedef PIXEL value;
#elif PIXEL_SIZE == 8
typedef double weight, value;
#else
typedef float weight, value;
#endif

// A point's two neighbours along an axis, where -1 is the border value, and the second's weight.
typedef struct {
  int first, second;
  weight fraction;
} neighbours;

// A point that misses a pixel only by rounding takes nothing from the next.
INLINE REAL snapped(REAL at) {
#if PIXEL_SIZE == 8 && REAL_SIZE == 8
  return fabs(at - rint(at)) <= 0x1p-36 ? rint(at) : at;
#elif REAL_SIZE == 8
  return at + 0x1.8p28 - 0x1.8p28;
#else
  return fabs(at) <= 0x1p-25f ? 0 : at;
#endif
}

// An `inner` point is well inside the image, which spares it the border and 64-bit arithmetic.
INLINE neighbours neighbours_of(REAL at, int length, int border, const bool inner) {
  if (!inner && !isfinite(at))
    return (neighbours){-1, -1, 0};
  if (!inner && fabs(at) > 0x1p40f)
    at = border == REPLICATE || border == CONSTANT
             ? copysign((REAL)0x1p40f, at)
             : fmod(at, (REAL)(2 * max(length - (border == REFLECT101), 1)));
  const int bits = MIXES_FLOATS ? 0 : BILINEAR * FRACTION_BITS;
#if MIXES_FLOATS
  at = snapped(at);
  const REAL whole = floor(at);
#elif BILINEAR || MATRIX_ROWS // whose inverse breaks the ties of nearest
  const REAL whole = rint(at * (1 << bits));
#else
  const REAL whole = rint(at) + (at - rint(at) == 0.5f);
#endif
  const long fixed = inner ? (long)(int)whole : (long)whole, index = fixed >> bits;
  neighbours near = {index, index + BILINEAR};
  if (!MIXES_FLOATS)
    near.fraction = fixed & ((1 << bits) - 1);
  else // in float64, the two weights are to add up to exactly 1
    near.fraction = PIXEL_SIZE == 8 ? at - whole + 1 - 1 : at - whole;
  if (!inner) {
    near.first = border_index(index, length, border);
    near.second = border_index(index + BILINEAR, length, border);
  }
  return near;
}

#if MIXES_FLOATS
// int16 is mixed as uint16.
#define BIAS (PIXEL_SIGNED && !PIXEL_FLOAT ? 32768 : 0)

// Where the fraction is 0, b does not count even if it is NaN or infinite.
INLINE value between(value a, value b, weight fraction) {
  if (!PIXEL_FLOAT)
    return a + (b - a) * fraction;
  return fma(a, 1 - fraction, fraction == 0 ? 0 : b * fraction);
}

// Mixing a float with itself may change it, so a neighbour that repeats is left out.
INLINE value interpolate(value a, value b, value c, value d, neighbours x, neighbours y) {
  if (max(x.first, x.second) < 0 || max(y.first, y.second) < 0)
    return a;
  const weight across = x.first == x.second ? 0 : x.fraction;
  const weight down = y.first == y.second ? 0 : y.fraction;
  if (PIXEL_FLOAT)
    return between(between(a, b, across), between(c, d, across), down);
  const value upper = between(a + BIAS, b + BIAS, across);
  return rint(between(upper, between(c + BIAS, d + BIAS, across), down)) - BIAS;
}
#else
// NVIDIA's compiler would pack these into `dp2a`, which takes more instructions than it saves.
INLINE uint with_product(uint sum, uint a, uint b) {
#if NVIDIA
  __asm__("mad.lo.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + a * b;
#endif
}

INLINE value interpolate(value a, value b, value c, value d, neighbours x, neighbours y) {
  enum { GAIN = 1 << (WEIGHT_BITS - FRACTION_BITS), SPARE_BITS = 2 * FRACTION_BITS - WEIGHT_BITS };
  const int right = x.fraction, left = (1 << FRACTION_BITS) - right;
  const int rounding = 1 << (SPARE_BITS - 1);
  const int lower_left = (left * y.fraction + rounding) >> SPARE_BITS;
  const int lower_right = (right * y.fraction + rounding) >> SPARE_BITS;
  uint sum = with_product(1 << (WEIGHT_BITS - 1), d, lower_right);
  sum = with_product(sum, c, lower_left);
  sum = with_product(sum, b, with_product(-lower_right, GAIN, right));
  return with_product(sum, a, with_product(-lower_left, GAIN, left)) >> WEIGHT_BITS;
}
#endif

// The pointers are to the work-item's first channel.
typedef struct {
  global const char *start;
  global const PIXEL *blank;
  long stride;
  int width, height, channels, border;
} source;

enum { OWN_CHANNELS = CHANNELS ? CHANNELS : 1 };

INLINE value neighbour(source from, int x, int y, int channel, const bool inner) {
  if (!inner && (x | y) < 0)
    return LOAD_PIXEL(value, from.blank, channel);
  global const PIXEL *row = (global const PIXEL *)(from.start + y * from.stride);
  return LOAD_PIXEL(value, row, CHANNELS ? x * CHANNELS + channel : (long)x * from.channels);
}

INLINE void read_point(value *pixel, source from, REAL at_x, REAL at_y, const bool inner) {
  const neighbours x = neighbours_of(at_x, from.width, from.border, inner);
  const neighbours y = neighbours_of(at_y, from.height, from.border, inner);
  UNROLLED_FOR (int c = 0; c < OWN_CHANNELS; c++) {
    pixel[c] = neighbour(from, x.first, y.first, c, inner);
    if (BILINEAR)
      pixel[c] = interpolate(pixel[c], neighbour(from, x.second, y.first, c, inner),
                             neighbour(from, x.first, y.second, c, inner),
                             neighbour(from, x.second, y.second, c, inner), x, y);
  }
}

INLINE void sample_point(global PIXEL *result, source from, REAL at_x, REAL at_y) {
  value pixel[OWN_CHANNELS];
  if (at_x >= 0 && at_x < from.width - 2 && at_y >= 0 && at_y < from.height - 2)
    read_point(pixel, from, at_x, at_y, true);
  else
    read_point(pixel, from, at_x, at_y, false);
  UNROLLED_FOR (int c = 0; c < OWN_CHANNELS; c++) {
#if MIXES_FLOATS
    STORE_PIXEL(result, c, pixel[c]);
#else
    result[c] = pixel[c];
#endif
  }
}

// `xs` and `ys` are the maps, or else both the inverse matrix.
kernel void sample(TENSOR2(src), TENSOR2(xs), TENSOR2(ys), TENSOR1(blank), TENSOR2(out), long left,
                   long top, long right, long bottom, int width, int height, int channels,
                   int border) {
  const long item = get_global_id(0), row = top + get_global_id(1);
  const long column = left + (CHANNELS ? item : item / channels);
  const int first = CHANNELS ? 0 : item % channels;
  if (column >= right || row >= bottom)
    return;
#if MATRIX_ROWS
  const double2 at = point_at(planes_of(START(double, xs)), column, row);
  const REAL at_x = at.x, at_y = at.y;
#else
  const REAL at_x = ROW(REAL, xs, row)[column], at_y = ROW(REAL, ys, row)[column];
#endif
  const source from = {(global const char *)(START(PIXEL, src) + first),
                       START(PIXEL, blank) + first,
                       src_stride_y,
                       width,
                       height,
                       channels,
                       border};
  sample_point(ROW(PIXEL, out, row) + column * (CHANNELS ? CHANNELS : channels) + first, from, at_x,
               at_y);
}
