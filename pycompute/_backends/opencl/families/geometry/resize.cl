// Resizing with a few taps, with the arithmetic of csrc/image/resize/weighted.c. A
// work-item makes a pixel, or one of its `channels` if CHANNELS is 0. Each table has a row for each
// output index: the first tap, the number of taps, and their weights.
#include "range.cl"

enum { FIRST, COUNT, WEIGHTS, MADE = CHANNELS ? CHANNELS : 1 };

#if T_FLOAT
typedef float total;
INLINE total add_across(total sum, T value, int weight) {
  return fma(value, as_float(weight), sum);
}
INLINE total add_down(total sum, total line, int weight) { return add_across(sum, line, weight); }
INLINE T finish(total sum) { return sum; }

// One channel from the first tap on, at half the scale.
INLINE float without_overflow(global const T *first, long stride, int channels,
                              global const int *across, global const int *down) {
  float sum = 0;
  ROLLED_FOR (int j = 0; j < down[COUNT]; j++) {
    global const T *from = (global const T *)((global const char *)first + j * stride);
    float line = 0;
    ROLLED_FOR (int i = 0; i < across[COUNT]; i++)
      line = add_across(line, from[i * channels] * 0.5f, across[WEIGHTS + i]);
    sum = add_down(sum, line, down[WEIGHTS + j]);
  }
  return scaled_back(sum, 2, across[COUNT] + down[COUNT]);
}
#elif T_SIZE == 2
typedef float total;
INLINE total add_across(total sum, float value, int weight) {
  return sum + value * as_float(weight);
}
INLINE total add_down(total sum, total line, int weight) { return add_across(sum, line, weight); }
INLINE T finish(total sum) { return CONVERT(T, _sat_rte)(sum); }
#else
typedef int total;
INLINE total add_across(total sum, T value, int weight) { return sum + value * weight; }
INLINE total add_down(total sum, total line, int weight) {
  return sum + (((line >> 7) * weight + (1 << 14)) >> 15);
}
INLINE T finish(total sum) { return min((sum + 32) >> 6, 255); }
#endif

kernel void resize(TENSOR2(src), TENSOR2(columns), TENSOR2(rows), TENSOR2(out), long width,
                   long height, int any_channels) {
  const int channels = CHANNELS ? CHANNELS : any_channels, items = channels / MADE;
  const long x = get_global_id(0) / items, y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  global const int *across = ROW(int, columns, x), *down = ROW(int, rows, y);
  const long channel = get_global_id(0) - x * items;
  const long left = (long)across[FIRST] * channels + channel, top = down[FIRST];
  global T *pixel = ROW(T, out, y) + x * channels + channel;
#if TAPS == 1
  UNROLLED_FOR (int c = 0; c < MADE; c++)
    pixel[c] = ROW(T, src, top)[left + c];
#else
  // TAPS is the most on either axis, or 0 if that is too many to unroll.
  const int wide = across[COUNT], high = down[COUNT];
  total sums[MADE];
  UNROLLED_FOR (int c = 0; c < MADE; c++)
    sums[c] = -0.0f;
  for (int j = 0; j < (TAPS ? TAPS : high); j++) {
    if (j >= high)
      continue;
    global const T *from = ROW(T, src, top + j) + left;
    total line[MADE];
    UNROLLED_FOR (int c = 0; c < MADE; c++)
      line[c] = -0.0f;
    for (int i = 0; i < (TAPS ? TAPS : wide); i++)
      if (i < wide)
        UNROLLED_FOR (int c = 0; c < MADE; c++)
          line[c] = add_across(line[c], from[i * channels + c], across[WEIGHTS + i]);
    UNROLLED_FOR (int c = 0; c < MADE; c++)
      sums[c] = add_down(sums[c], line[c], down[WEIGHTS + j]);
  }
  UNROLLED_FOR (int c = 0; c < MADE; c++) {
#if T_FLOAT
    if (!isfinite(sums[c]))
      sums[c] = without_overflow(ROW(T, src, top) + left + c, src_stride_y, channels, across, down);
#endif
    pixel[c] = finish(sums[c]);
  }
#endif
}
