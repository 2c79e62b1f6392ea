// Pooling of the KIND, over sliding windows and over boxes.

#include "nn/channels.cl"
#include "quotient.cl"

enum { MAX, AVERAGE, RMS };

#define floats VECTOR(float)
#if LANES == 1
#define ANY(mask) (mask)
#else
#define ANY(mask) any(mask)
#endif

INLINE floats larger(floats a, floats b) { return select(a, b, (b > a) | isnan(b)); }

typedef struct {
  global const char *corner;
  long row_stride, pixel_stride;
  int down, across;
} box;

#define EACH_VALUE(b)                                                                              \
  for (int i = 0; i < (b).down; i++)                                                               \
    for (int j = 0; j < (b).across; j++)
#define VALUE(b)                                                                                   \
  (*(global const VECTOR(T) *)((b).corner + i * (b).row_stride + j * (b).pixel_stride))

// Of the values times `lift`.
INLINE floats mean_of(box b, long count, floats lift) {
  floats sum = 0, lost = 0;
  EACH_VALUE(b) {
    const floats v = CONVERT(floats, )(VALUE(b)) * lift, term = (KIND == RMS ? v * v : v) - lost;
    const floats next = sum + term;
    if (IS_LONG_SUM) // Kahan's, since the device may have no float64
      lost = select((floats)0, (next - sum) - term, isfinite(next));
    sum = next;
  }
  return KIND == RMS ? sqrt(sum / (float)count) : sum / (float)count;
}

// A sum that overflowed, or squares that underflowed, are made again at another scale.
INLINE floats mean_in_range(box b, long count) {
  const floats mean = mean_of(b, count, (floats)1);
  floats lift = select((floats)(KIND == RMS ? 0x1p-88f : 0x1p-44f), (floats)1, isfinite(mean));
  if (KIND == RMS)
    lift = select(lift, (floats)0x1p90f, mean < 0x1p-50f);
  if (!ANY(lift != 1))
    return mean;
  const floats lifted = mean_of(b, count, lift), again = lifted * (1 / lift);
  // Rounding must not take a mean of finite values beyond the range.
  return select(again, clamp(again, -FLT_MAX, FLT_MAX), isfinite(lifted));
}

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
  const box b = {AT4(char, in, c, first_x, first_y, n), in_stride_z, in_stride_y, down, across};
#if IS_EXACT_MEAN
  VECTOR(long) sum = 0;
  EACH_VALUE(b) { sum += CONVERT(VECTOR(long), )(VALUE(b)); }
  const VECTOR(long) whole = sum / count, twice_rest = 2 * (sum - whole * count);
  CHANNELS(out, n, row, x, c) =
      CONVERT(VECTOR(T), )(whole + ((twice_rest + (whole & 1) > count) & 1));
#else
  floats folded = -INFINITY;
  if (KIND == MAX) {
    EACH_VALUE(b) { folded = larger(folded, CONVERT(floats, )(VALUE(b))); }
  } else {
    folded = mean_in_range(b, count);
  }
  CHANNELS(out, n, row, x, c) = CONVERT(VECTOR(T), )(folded);
#endif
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
