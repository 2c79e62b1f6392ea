// Each part finds the moments of each channel, and then a group for each channel merges them.
#include "statistics/parts.cl"

#if T_FLOAT
// As in csrc/image/statistics/mean_stddev_floats.c.
typedef struct {
  double count, sum;
  double pivot, distance; // a value near the others, and the sum of their distances from it
  double scatter;         // the sum of squared distances from the mean
} moments;

INLINE moments merge(moments a, moments b) {
  if (a.count == 0 || b.count == 0)
    return a.count > 0 ? a : b;
  const double shift = b.pivot - a.pivot, count = a.count + b.count;
  const double gap = shift + (b.distance / b.count - a.distance / a.count);
  return (moments){count, a.sum + b.sum, a.pivot, a.distance + b.distance + b.count * shift,
                   a.scatter + b.scatter + gap * gap * (a.count * b.count / count)};
}

INLINE double mean_of(moments all) {
  return all.scatter == 0 && all.distance == 0 ? all.pivot : all.sum / all.count;
}

INLINE double deviation_of(moments all) { return sqrt(all.scatter / all.count); }

// A work-item sums around its first pixel, so that a large mean cancels nothing.
typedef struct {
  double pivot, sum, squares;
} tally;

// Of the `room` that the pack has, only `pixels` count, and the others are 0.
INLINE void add_pack(tally *own, const T *values, const int room, int pixels, bool is_first) {
  if (is_first && isfinite(value_of(values[0])))
    own->pivot = value_of(values[0]);
  UNROLLED_FOR (int k = 0; k < room; k++) {
    const double distance = k < pixels ? value_of(values[k * CHANNELS]) - own->pivot : 0;
    own->sum += distance;
    own->squares = fma(distance, distance, own->squares);
  }
}

INLINE moments moments_of(tally own, long count) {
  const bool overflows = isinf(own.squares) && isfinite(own.sum);
  return (moments){count, count * own.pivot + own.sum, own.pivot, own.sum,
                   overflows ? own.squares : own.squares - own.sum / max(count, 1L) * own.sum};
}
#else
typedef struct {
  ulong count;
  long sum;
  ulong squares, squares_high; // of 128 bits
} moments;

INLINE moments merge(moments a, moments b) {
  const ulong squares = a.squares + b.squares;
  return (moments){a.count + b.count, a.sum + b.sum, squares,
                   a.squares_high + b.squares_high + (squares < a.squares)};
}

INLINE double mean_of(moments all) { return (double)all.sum / all.count; }

// The difference is exact, in 128 bits.
INLINE double deviation_of(moments all) {
  const ulong size = abs(all.sum), more = all.squares * all.count, less = size * size;
  const ulong high = mul_hi(all.squares, all.count) + all.squares_high * all.count -
                     mul_hi(size, size) - (more < less);
  return sqrt(high * 0x1p64 + (more - less)) / all.count;
}

typedef struct {
  long sum;
  ulong squares;
} tally;

INLINE void add_pack(tally *own, const T *values, const int room, int pixels, bool is_first) {
  int sum = 0;
#if T_SIZE == 1
  uint squares = 0;
#else
  ulong squares = 0;
#endif
  UNROLLED_FOR (int k = 0; k < room; k++) {
    const int value = value_of(values[k * CHANNELS]);
    sum += value, squares += (uint)value * (uint)value;
  }
  own->sum += sum, own->squares += squares;
}

INLINE moments moments_of(tally own, long count) {
  return (moments){count, own.sum, own.squares, 0};
}
#endif

// For many channels. A work-item takes one channel of every `columns`th pixel in every `rows`th
// row, and is a part by itself.
kernel void survey_channel(TENSOR2(src), long width, long height, long channels, long columns,
                           long rows, TENSOR2(of_parts)) {
  const long first = get_global_id(0), top = get_global_id(1);
  if (first >= columns * channels || top >= rows)
    return;
  tally own = {0};
  long count = 0;
  for (long y = top; y < height; y += rows)
    for (long x = first; x < width * channels; x += columns * channels, count++) {
      const T value = ROW(T, src, y)[x];
      add_pack(&own, &value, 1, 1, !count);
    }
  global moments *of_channel = ROW(moments, of_parts, first % channels);
  of_channel[top * columns + first / channels] = moments_of(own, count);
}

kernel GROUP(ITEMS, 1, 1) void survey(IMAGE, TENSOR2(of_parts)) {
  local moments shared[ITEMS];
  tally tallies[CHANNELS] = {{0}};
  long count = 0;
  FOR_EACH_PACK(at) {
    READ_PACK(at);
    UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
      add_pack(tallies + c, pack.lanes + c, PIXELS, pixels, !count);
    count += pixels;
  }
  UNROLLED_FOR (int c = 0; c < CHANNELS; c++) {
    moments part = moments_of(tallies[c], count);
    FOLD(part, shared, merge);
    if (!get_local_id(0))
      ROW(moments, of_parts, c)[get_group_id(0)] = part;
  }
}

kernel GROUP(ITEMS, 1, 1) void conclude(TENSOR2(of_parts), long parts, TENSOR1(mean),
                                        TENSOR1(stddev)) {
  local moments shared[ITEMS];
  const long channel = get_group_id(0);
  moments all = {0};
  for (long part = get_local_id(0); part < parts; part += ITEMS)
    all = merge(all, ROW(moments, of_parts, channel)[part]);
  FOLD(all, shared, merge);
  if (!get_local_id(0)) {
    *AT1(double, mean, channel) = mean_of(all);
    *AT1(double, stddev, channel) = deviation_of(all);
  }
}
