// Pooling of the KIND, over sliding windows and over boxes.

#include "nn/channels.cl"

enum { MAX, AVERAGE, RMS };

#define floats VECTOR(float)

INLINE floats larger(floats a, floats b) { return select(a, b, (b > a) | isnan(b)); }

kernel void pool(ITEM_PARAMETERS, TENSOR4(in), long in_height, long in_width, GEOMETRY_PARAMETERS,
                 long exclude_padding) {
  FIND_ITEM;
  const long y0 = y * stride_y - pad_top, x0 = x * stride_x - pad_left;
  const long first_y = max(y0, 0L), first_x = max(x0, 0L);
  const int down = min(y0 + size_y, in_height) - first_y;
  const int across = min(x0 + size_x, in_width) - first_x;
  const long count = exclude_padding ? (long)down * across
                                     : min(size_y, in_height + pad_bottom - y0) *
                                           min(size_x, in_width + pad_right - x0);
#if IS_EXACT_MEAN
  VECTOR(long) sum = 0;
#else
  floats folded = KIND == MAX ? -INFINITY : 0, lost = 0;
#endif
  for (int i = 0; i < down; i++) {
    global const char *pixel = AT4(char, in, c, first_x, first_y + i, n);
    for (int j = 0; j < across; j++, pixel += in_stride_y) {
      const VECTOR(T) value = *(global const VECTOR(T) *)pixel;
#if IS_EXACT_MEAN
      sum += CONVERT(VECTOR(long), )(value);
#else
      const floats v = CONVERT(floats, )(value), term = KIND == RMS ? v * v : v;
      const floats next = KIND == MAX ? larger(folded, v) : folded + (term - lost);
      if (IS_LONG_SUM) // Kahan's, since the device may have no float64
        lost = select((floats)0, (next - folded) - (term - lost), isfinite(next));
      folded = next;
#endif
    }
  }
#if IS_EXACT_MEAN
  const VECTOR(long) whole = sum / count, twice_rest = 2 * (sum - whole * count);
  CHANNELS(out, n, row, x, c) =
      CONVERT(VECTOR(T), )(whole + ((twice_rest + (whole & 1) > count) & 1));
#else
  if (KIND != MAX)
    folded /= (float)count;
  CHANNELS(out, n, row, x, c) = CONVERT(VECTOR(T), )(KIND == RMS ? sqrt(folded) : folded);
#endif
}

// a / b, correctly rounded as the host's is, which OpenCL's own division need not be.
INLINE float quotient(float a, float b) {
  const float guess = a / b;
  return guess + fma(-guess, b, a) / b;
}

// The first and the stop of bin `index` of `bins` between two scaled corners.
INLINE long2 bin_extent(float low, float high, long index, long bins, long length) {
  const float far = 1 << 29;
  if (isnan(low) || isnan(high))
    return 0;
  const long start = round(clamp(low, -far, far)), last = round(clamp(high, -far, far));
  const float bin = quotient(max(last - start + 1, 1L), bins);
  const long first = start + (long)floor(index * bin), stop = start + (long)ceil((index + 1) * bin);
  return (long2)(clamp(first, 0L, length), clamp(stop, 0L, length));
}

kernel void roi_pool(ITEM_PARAMETERS, TENSOR4(in), TENSOR2(boxes), long batch, long in_height,
                     long in_width, long height, float scale) {
  FIND_ITEM;
  global const float *roi = ROW(float, boxes, n);
  const long2 down = bin_extent(roi[2] * scale, roi[4] * scale, y, height, in_height);
  const long2 across = bin_extent(roi[1] * scale, roi[3] * scale, x, width, in_width);
  const long image = roi[0] >= 0 && roi[0] < 0x1p62f ? (long)roi[0] : batch;
  floats most = 0;
  if (image < batch && down.x < down.y && across.x < across.y) {
    most = -INFINITY;
    for (long i = down.x; i < down.y; i++)
      for (long j = across.x; j < across.y; j++)
        most = larger(most, CONVERT(floats, )(CHANNELS(in, image, i, j, c)));
  }
  CHANNELS(out, n, row, x, c) = CONVERT(VECTOR(T), )(most);
}
