// The 8-bit kernels, as one program. An int8 becomes a uint8 that is 128 larger when its top bit is
// flipped, so each array of levels comes with a `flip` of 0 or 128.

#ifndef ACTIVATION
#define ACTIVATION 0
#endif
#include "nn/activate.cl"

enum { TILE = 4 }; // the rows and columns, or the pixels, that a work-item makes

// Products are summed in SUM, which is long if they may not fit an int.
#ifndef SUM
#define SUM int
#endif
typedef PASTE(u, SUM) wrapping;

INLINE uchar level_of(float steps, int zero, int flip) {
  const int level = isnan(steps) ? 0 : (int)rint(clamp(steps, -256.0f, 256.0f));
  return clamp(level + zero, 0, 255) ^ flip;
}

// The level of `steps`, kept between those of the numbers that `function` clamps to.
INLINE uchar clamped_level(float steps, float scale, int zero, int flip, long function, float a,
                           float b) {
  int level = level_of(steps, zero, 0);
  if (function != NO_ACTIVATION) {
    const float high = function == RELU    ? INFINITY
                       : function == RELU6 ? 6
                                           : b,
                low = fmin(function == CLIP ? a : 0, high);
    const int first = level_of(low / scale, zero, 0), second = level_of(high / scale, zero, 0);
    level = clamp(level, min(first, second), max(first, second));
  }
  return level ^ flip;
}

#define ELEMENT_OR_RETURN                                                                          \
  const long i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);                     \
  if (i >= width || j >= height)                                                                   \
  return
#define OWN(type, t) (*AT3(type, t, i, j, k))

// Scales, zero points and biases may be numbers.
#define OWN_PARAMETER(type, t) ELEMENT_OR_NUMBER(type, t, AT3(type, t, i, j, k))
#define PARAMETER(type, t, index) ELEMENT_OR_NUMBER(type, t, AT1(type, t, index))

kernel void quantize(long width, long height, TENSOR3(out), TENSOR3(x), TENSOR3(scale),
                     TENSOR3(zero), long flip) {
  ELEMENT_OR_RETURN;
  OWN(uchar, out) = level_of(OWN(float, x) / OWN_PARAMETER(float, scale),
                             OWN_PARAMETER(uchar, zero) ^ flip, flip);
}

kernel void dequantize(long width, long height, TENSOR3(out), TENSOR3(x), TENSOR3(scale),
                       TENSOR3(zero), long flip) {
  ELEMENT_OR_RETURN;
  const int steps = (OWN(uchar, x) ^ (int)flip) - (OWN_PARAMETER(uchar, zero) ^ (int)flip);
  OWN(float, out) = steps * OWN_PARAMETER(float, scale);
}

#define DEQUANTIZED(t)                                                                             \
  (((OWN(uchar, t) ^ (int)t##_flip) - (PARAMETER(uchar, t##_zero, 0) ^ (int)t##_flip)) *           \
   PARAMETER(float, t##_scale, 0))

kernel void quantized_add(long width, long height, TENSOR3(out), TENSOR3(a), TENSOR3(b),
                          TENSOR1(a_scale), TENSOR1(a_zero), TENSOR1(b_scale), TENSOR1(b_zero),
                          TENSOR1(y_scale), TENSOR1(y_zero), long flip, long a_flip, long b_flip,
                          long function, float low, float high) {
  ELEMENT_OR_RETURN;
  const float left = DEQUANTIZED(a), right = DEQUANTIZED(b), scale = PARAMETER(float, y_scale, 0);
  OWN(uchar, out) = clamped_level((left + right) / scale, scale, PARAMETER(uchar, y_zero, 0) ^ flip,
                                  flip, function, low, high);
}

kernel void quantize_down(long width, long height, TENSOR3(out), TENSOR3(acc), TENSOR3(bias),
                          long multiplier, long shift, long offset, long fixed_point, long least,
                          long most) {
  ELEMENT_OR_RETURN;
  const long sum = (long)OWN(int, acc) + OWN_PARAMETER(int, bias), moved = max(sum + offset, 0L);
  long level = (ulong)moved * multiplier >> shift >> 8 ? 255 : moved * multiplier >> shift;
  if (fixed_point) {
    const long t = (sum * multiplier + (1L << 30)) >> 31;
    const long magnitude = ((long)abs(t) + (1L << shift >> 1)) >> shift;
    level = (t < 0 ? -magnitude : magnitude) + offset;
  }
  OWN(uchar, out) = clamp(level, least, most);
}

// How far x reaches above and below zero. The bits of such magnitudes sort as integers, NaN last.
kernel void clear_reach(TENSOR1(reach)) { START(int, reach)[get_global_id(0)] = 0; }

kernel void widen_reach(TENSOR3(x), long width, long height, long size, TENSOR1(reach)) {
  int above = 0, below = 0;
  for (long n = get_global_id(0); n < size; n += get_global_size(0)) {
    const long row = size == width ? 0 : n / width, plane = row < height ? 0 : row / height;
    const int bits = *AT3(int, x, n - row * width, row - plane * height, plane);
    above = max(above, bits);
    below = max(below, bits ^ INT_MIN);
  }
  atomic_max(START(int, reach), above);
  atomic_max(START(int, reach) + 1, below);
}

INLINE float step_across(float above, float below) {
  const float range = above + below;
  if (isinf(range))
    return (above / 2 + below / 2) / 127.5f;
  const float step = range / 255;
  // A denormal has too few digits to be rounded down.
  return range == 0 ? 1 : step < FLT_MIN && step * 255 < range ? nextafter(step, 1.0f) : step;
}

kernel void span_reach(TENSOR1(reach), TENSOR1(scale), TENSOR1(zero)) {
  const float below = START(float, reach)[1], step = step_across(START(float, reach)[0], below);
  *START(float, scale) = step;
  *START(uchar, zero) = level_of(below / step, 0, 0);
}

// A zero point that is an int32 or, with a flip of its own, a byte.
#define ZERO_AT(t, index)                                                                          \
  (wrapping)(t##_size == 4 ? PARAMETER(int, t, index)                                              \
                           : (PARAMETER(uchar, t, index) ^ t##_flip) - t##_flip)

// A work-item's columns lie `lanes` apart, so that its neighbours read neighbouring bytes. This
// finds its rows y and columns x, and gives it room for their zero points and sums.
#define TILE_OR_RETURN                                                                             \
  const long lanes = (columns + TILE - 1) / TILE, left = get_global_id(0),                         \
             top = get_global_id(1) * TILE;                                                        \
  if (left >= lanes || top >= rows)                                                                \
    return;                                                                                        \
  wrapping zb[TILE], sums[TILE][TILE] = {{0}};                                                     \
  long x[TILE], y[TILE];                                                                           \
  UNROLLED_FOR (int i = 0; i < TILE; i++)                                                          \
  x[i] = min(left + i * lanes, columns - 1), y[i] = min(top + i, rows - 1)

// `a_at` is term k of row y[i], and `b_at` that of column x[j].
#define SUM_TILE(a_at, b_at)                                                                       \
  for (long k = 0; k < terms; k++)                                                                 \
    UNROLLED_FOR (int i = 0; i < TILE; i++) {                                                      \
      const wrapping term = ((a_at) ^ (uint)a_flip) - za;                                          \
      UNROLLED_FOR (int j = 0; j < TILE; j++)                                                      \
        sums[i][j] += term * (((b_at) ^ (uint)b_flip) - zb[j]);                                    \
    }

kernel void gemmlowp(TENSOR2(out), TENSOR2(a), TENSOR2(b), long rows, long terms, long columns,
                     long a_flip, long b_flip, TENSOR1(a_zero), long a_zero_size, long a_zero_flip,
                     TENSOR1(b_zero), long b_zero_size, long b_zero_flip) {
  TILE_OR_RETURN;
  const wrapping za = ZERO_AT(a_zero, 0) + a_flip;
  UNROLLED_FOR (int j = 0; j < TILE; j++)
    zb[j] = ZERO_AT(b_zero, x[j]) + b_flip;
  SUM_TILE(ROW(uchar, a, y[i])[k], ROW(uchar, b, k)[x[j]])
  UNROLLED_FOR (int i = 0; i < TILE; i++)
    UNROLLED_FOR (int j = 0; j < TILE; j++)
      if (top + i < rows && left + j * lanes < columns)
        ROW(wrapping, out, y[i])[x[j]] = sums[i][j];
}

// `addends` has a bit for the bias and one for the residual.
kernel void quantized_fully_connected(TENSOR3(out), TENSOR3(a), TENSOR3(residual), TENSOR3(b),
                                      TENSOR1(a_scale), TENSOR1(a_zero), TENSOR1(b_scale),
                                      TENSOR1(b_zero), TENSOR1(bias), long a_zero_size,
                                      long a_zero_flip, long b_zero_size, long b_zero_flip,
                                      long rows, long terms, long columns, long a_flip, long b_flip,
                                      long addends, float first, float second) {
  TILE_OR_RETURN;
  const wrapping za = ZERO_AT(a_zero, 0) + a_flip;
  UNROLLED_FOR (int j = 0; j < TILE; j++)
    zb[j] = ZERO_AT(b_zero, x[j]) + b_flip;
  SUM_TILE(*AT3(uchar, a, k, y[i], 0), *AT3(uchar, b, k, x[j], 0))
  UNROLLED_FOR (int i = 0; i < TILE; i++)
    UNROLLED_FOR (int j = 0; j < TILE; j++)
      if (top + i < rows && left + j * lanes < columns) {
        float value = (float)(SUM)sums[i][j] *
                      (PARAMETER(float, a_scale, 0) * PARAMETER(float, b_scale, x[j]));
        if (addends & 1)
          value += PARAMETER(float, bias, x[j]);
        if (addends & 2)
          value += *AT3(float, residual, x[j], y[i], 0);
        *AT3(float, out, x[j], y[i], 0) = activate(value, first, second);
      }
}

// a * b / c, with no overflow or underflow between the steps.
INLINE float ratio_of(float a, float b, float c) {
  int of_a, of_b, of_c;
  const float fraction = frexp(a, &of_a) * frexp(b, &of_b) / frexp(c, &of_c);
  return ldexp(fraction, of_a + of_b - of_c);
}

// Keeps the steps from becoming NaN.
INLINE float tamed(float factor) { return isnan(factor) ? 0 : clamp(factor, -0x1p60f, 0x1p60f); }

// A work-item makes one channel of TILE neighbouring pixels. `top` and `left` are where the first
// window of `out` starts in x.
kernel void quantized_conv2d(TENSOR4(out), TENSOR4(x), TENSOR4(w), TENSOR1(x_scale),
                             TENSOR1(x_zero), TENSOR1(w_scale), TENSOR1(w_zero), TENSOR1(y_scale),
                             TENSOR1(y_zero), TENSOR1(bias), long out_flip, long x_flip,
                             long w_flip, long out_height, long out_width, long channels,
                             long height, long width, long size_y, long size_x, long depth,
                             long group_channels, long top, long left, long stride_y, long stride_x,
                             long dilation_y, long dilation_x, long keeps_sums, long bias_is_float,
                             long function, float low, float high) {
  const long channel = get_global_id(0), first = get_global_id(1) * TILE;
  const long image = get_global_id(2) / out_height, line = get_global_id(2) % out_height;
  if (channel >= channels || first >= out_width)
    return;
  const int xf = x_flip, wf = w_flip;
  const int zx = PARAMETER(uchar, x_zero, 0) ^ xf, zw = PARAMETER(uchar, w_zero, channel) ^ wf;
  const long start = channel / group_channels * depth;
  SUM sums[TILE] = {0};
  for (long i = 0; i < size_y; i++) {
    const long y = top + line * stride_y + i * dilation_y;
    for (long j = 0; j < size_x && y >= 0 && y < height; j++) {
      const long column = left + first * stride_x + j * dilation_x;
      for (long k = 0; k < depth; k++) {
        const int weight = (*AT4(uchar, w, k, j, i, channel) ^ wf) - zw;
        UNROLLED_FOR (int t = 0; t < TILE; t++) {
          const long at = column + t * stride_x;
          if (at >= 0 && at < width)
            sums[t] += weight * ((*AT4(uchar, x, start + k, at, y, image) ^ xf) - zx);
        }
      }
    }
  }
  const float scale = ratio_of(PARAMETER(float, x_scale, 0), PARAMETER(float, w_scale, channel),
                               PARAMETER(float, y_scale, 0));
  const float y_step = PARAMETER(float, y_scale, 0),
              offset = bias_is_float ? tamed(PARAMETER(float, bias, channel) / y_step) : 0;
  const long added = bias_is_float ? 0 : PARAMETER(int, bias, channel);
  UNROLLED_FOR (int t = 0; t < TILE; t++)
    if (first + t < out_width && keeps_sums)
      *AT4(int, out, channel, first + t, line, image) = sums[t];
    else if (first + t < out_width)
      *AT4(uchar, out, channel, first + t, line, image) =
          clamped_level((float)(sums[t] + added) * tamed(scale) + offset, y_step,
                        PARAMETER(uchar, y_zero, 0) ^ out_flip, out_flip, function, low, high);
}
