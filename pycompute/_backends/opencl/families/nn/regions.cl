// The pooling of csrc/nn/detection/regions.c. An item makes one channel of one bin.

// One side of a bin. Samples from `first` to `stop` may lie in the image, however large the box is.
typedef struct {
  T start, length, count;
  long first, stop;
} side;

INLINE void find_side(side *s, T start, T end, T least_length, long bin, long bins, long samples,
                      long size) {
  s->length = (end - start < least_length ? least_length : end - start) / bins;
  s->start = start + bin * s->length;
  s->count = samples ? samples : ceil(s->length);
  s->first = 0, s->stop = samples;
  const T gap = s->length / s->count, first = fmax(floor((-2 - s->start) / gap), (T)0);
  const T stop = fmin(ceil((size + 1 - s->start) / gap), s->count);
  if (!samples && s->count > 0 && gap > 0 && first < stop && stop < 0x1p53f)
    s->first = first, s->stop = min((long)stop, s->first + 2 * size + 8);
}

// NaN for a sample outside the image.
INLINE T place_of(const side *s, long sample, long size) {
  const T place = s->start + (sample + (T)0.5f) * s->length / s->count;
  return place >= -1 && place <= size ? clamp(place, (T)0, (T)(size - 1)) : NAN;
}

INLINE T greater(T a, T b) { return a > b || isnan(a) ? a : b; }

INLINE long within(T place, long size) { return min((long)fmin(fmax(place, (T)0), (T)size), size); }

kernel void pool_regions(TENSOR4(images), TENSOR2(boxes), TENSOR1(owners), TENSOR4(out), long count,
                         long height, long width, long channels, long regions, long rows,
                         long columns, long samples, long takes_maximum, T scale, T shift,
                         T least_length) {
  const long c = get_global_id(0), bin = get_global_id(1), index = bin / (rows * columns);
  if (c >= channels || index >= regions)
    return;
  const long column = bin % columns, row = bin / columns % rows;
  const long owner = clamp(*AT1(long, owners, index), 0L, count - 1);
  T box[4], total;
  for (int k = 0; k < 4; k++)
    box[k] = *AT2(T, boxes, k, index) * scale - shift;
#if ALIGNS
  side across, down;
  find_side(&across, box[0], box[2], least_length, column, columns, samples, width);
  find_side(&down, box[1], box[3], least_length, row, rows, samples, height);
  long inside = 0;
  total = takes_maximum ? -INFINITY : 0;
  for (long i = down.first; i < down.stop; i++)
    for (long j = across.first; j < across.stop; j++) {
      const T y = place_of(&down, i, height), x = place_of(&across, j, width);
      if (isnan(x + y))
        continue;
      const long top = y, left = x;
      for (int k = 0; k < 4; k++) {
        const T weight = (k / 2 ? y - top : 1 - (y - top)) * (k % 2 ? x - left : 1 - (x - left));
        const T corner =
            *AT4(T, images, c, min(left + k % 2, width - 1), min(top + k / 2, height - 1), owner);
        total = takes_maximum ? greater(total, weight * corner) : fma(weight, corner, total);
      }
      inside++;
    }
  const T all = across.count * down.count;
  total = !inside ? 0 : !takes_maximum ? total / all : inside < all ? greater(total, 0) : total;
#else
  const T x0 = round(box[0]), across = fmax(round(box[2]) - x0 + 1, (T)1) / columns;
  const T y0 = round(box[1]), down = fmax(round(box[3]) - y0 + 1, (T)1) / rows;
  const long left = within(x0 + floor(column * across), width),
             top = within(y0 + floor(row * down), height);
  const long right = within(x0 + ceil((column + 1) * across), width);
  const long bottom = within(y0 + ceil((row + 1) * down), height);
  total = left < right && top < bottom ? -INFINITY : 0;
  for (long y = top; y < bottom; y++)
    for (long x = left; x < right; x++)
      total = greater(total, *AT4(T, images, c, x, y, owner));
#endif
  *AT4(T, out, c, column, row, index) = total;
}
