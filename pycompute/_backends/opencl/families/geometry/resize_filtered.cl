// Resizing in two passes, with the arithmetic of csrc/image/resize/fixed.c or real.c. MIDDLE is the
// type of the weights, and of the values between the passes. A work-item makes one value.
#include "pixels.cl"
#include "range.cl"

enum { FIRST, COUNT, MIDDLE_BITS = 4 };

#if MIDDLE_FLOAT
typedef MIDDLE total;
#else
typedef int total;
#endif

// `bits` is the number below the point in fixed weights.
#define PASS                                                                                       \
  TENSOR2(src), TENSOR2(runs), TENSOR2(weights), TENSOR2(out), long length, long rows,             \
      int channels, int bits

// Declares `at` and `y`, and sets `sum` to the weighted sum of what `load` finds.
#define SUM_TAPS(type, load, is_down)                                                              \
  const long at = get_global_id(0), y = get_global_id(1);                                          \
  if (at >= length || y >= rows)                                                                   \
    return;                                                                                        \
  const long i = is_down ? y : at / channels;                                                      \
  const long first = ROW(int, runs, i)[FIRST];                                                     \
  const int count = ROW(int, runs, i)[COUNT];                                                      \
  global const MIDDLE *weight = ROW(MIDDLE, weights, i);                                           \
  global const type *from =                                                                        \
      is_down ? ROW(type, src, first) + at : ROW(type, src, y) + at + (first - i) * channels;      \
  const long step = is_down ? src_stride_y / (long)sizeof(type) : channels;                        \
  total sum = load(from, 0) * weight[0];                                                           \
  for (int k = 1; k < count; k++)                                                                  \
  sum += load(from, k * step) * weight[k]

#define LOAD_SOURCE(p, i) LOAD_PIXEL(total, p, i)
#define LOAD_MIDDLE(p, i) ((total)(p)[i])

kernel void first_pass(PASS) {
  SUM_TAPS(PIXEL, LOAD_SOURCE, DOWN_FIRST);
#if !MIDDLE_FLOAT
  const int shift = bits - MIDDLE_BITS;
  sum = clamp((sum + (1 << (shift - 1))) >> shift, 0, 255 << MIDDLE_BITS);
#endif
  ROW(MIDDLE, out, y)[at] = sum;
}

#if MIDDLE_SIZE == 8
// That of range.cl, for doubles.
INLINE double scaled_back_wide(double sum, double gain, int terms) {
  const double largest = DBL_MAX / gain;
  const bool fits = fabs(sum) <= largest * (1 + terms * DBL_EPSILON);
  return (fits ? clamp(sum, -largest, largest) : sum) * gain;
}
#define scaled_back scaled_back_wide
#endif

// The tensors after PASS are the first pass's, from which a sum that overflowed is made again.
kernel void resize(PASS, TENSOR2(image), TENSOR2(down_runs), TENSOR2(down_weights)) {
  SUM_TAPS(MIDDLE, LOAD_MIDDLE, !DOWN_FIRST);
#if !MIDDLE_FLOAT
  sum = (sum + (1 << (bits + MIDDLE_BITS - 1))) >> (bits + MIDDLE_BITS);
  ROW(PIXEL, out, y)[at] = clamp(sum, 0, 255);
#else
#if PIXEL_FLOAT && PIXEL_SIZE == MIDDLE_SIZE
  if (!isfinite(sum)) {
    global const int *down = ROW(int, down_runs, y);
    sum = 0;
    ROLLED_FOR (int j = 0; j < down[COUNT]; j++) {
      global const PIXEL *row = ROW(PIXEL, image, down[FIRST] + j) + at + (first - i) * channels;
      total line = 0;
      ROLLED_FOR (int k = 0; k < count; k++)
        line += row[k * step] * 0.25f * weight[k];
      sum += line * ROW(MIDDLE, down_weights, y)[j];
    }
    sum = scaled_back(sum, 4, count + down[COUNT]);
  }
#endif
  STORE_PIXEL(ROW(PIXEL, out, y), at, sum);
#endif
}
