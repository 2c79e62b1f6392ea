// Each part finds the moments of each channel, and then a group for each channel merges them.
#include "statistics/parts.cl"

#if T_FLOAT
typedef struct {
  double count, sum;
  double scatter; // the sum of squared distances from the mean
} moments;

INLINE moments merge(moments a, moments b) {
  double scatter = a.scatter + b.scatter;
  if (a.count && b.count) {
    const double gap = b.sum / b.count - a.sum / a.count;
    scatter += gap * gap * (a.count * b.count / (a.count + b.count));
  }
  return (moments){a.count + b.count, a.sum + b.sum, scatter};
}

INLINE double deviation_of(moments all) { return sqrt(all.scatter / all.count); }

// A work-item sums around its first pixel, so that a large mean cancels nothing.
typedef struct {
  double pivot, sum, squares;
} tally;

INLINE void add_pack(tally *own, const T *values, int pixels, bool is_first) {
  if (is_first && isfinite(values[0]))
    own->pivot = values[0];
  UNROLLED_FOR (int k = 0; k < PIXELS; k++) {
    const double distance = k < pixels ? values[k * CHANNELS] - own->pivot : 0;
    own->sum += distance;
    own->squares = fma(distance, distance, own->squares);
  }
}

INLINE moments moments_of(tally own, long count) {
  return (moments){count, count * own.pivot + own.sum,
                   own.squares - own.sum * own.sum / max(count, 1L)};
}
#else
typedef struct {
  ulong count, sum, squares;
} moments, tally;

INLINE moments merge(moments a, moments b) {
  return (moments){a.count + b.count, a.sum + b.sum, a.squares + b.squares};
}

// The difference is exact, in 128 bits.
INLINE double deviation_of(moments all) {
  const ulong more = all.squares * all.count, less = all.sum * all.sum;
  const ulong high = mul_hi(all.squares, all.count) - mul_hi(all.sum, all.sum) - (more < less);
  return sqrt(high * 0x1p64 + (more - less)) / all.count;
}

INLINE void add_pack(tally *own, const T *values, int pixels, bool is_first) {
  uint sum = 0, squares = 0;
  UNROLLED_FOR (int k = 0; k < PIXELS; k++) {
    const uint value = values[k * CHANNELS];
    sum += value, squares += value * value;
  }
  own->sum += sum, own->squares += squares;
}

INLINE moments moments_of(tally own, long count) { return (moments){count, own.sum, own.squares}; }
#endif

kernel GROUP(ITEMS, 1, 1) void survey(IMAGE, TENSOR2(of_parts)) {
  local moments shared[ITEMS];
  tally tallies[CHANNELS] = {{0}};
  long count = 0;
  FOR_EACH_PACK(at) {
    READ_PACK(at);
    UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
      add_pack(tallies + c, pack.lanes + c, pixels, !count);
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
    *AT1(double, mean, channel) = (double)all.sum / all.count;
    *AT1(double, stddev, channel) = deviation_of(all);
  }
}
