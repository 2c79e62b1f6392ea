// Each part finds and counts its extremes. Then, for each side, the parts that hold the image's
// extreme list its places, from where they first saw it.
#define SUM int
#include "statistics/parts.cl"

enum { LEAST, GREATEST, SIDES };

#if T_SIZE == 8
typedef long ranking;
#define LEAST_KEY LONG_MIN
#else
typedef int ranking;
#define LEAST_KEY INT_MIN
#endif
#define GREATEST_KEY ~LEAST_KEY

// A float's bits as a signed integer, those below its sign, and those of infinity.
#if T_SIZE == 2
#define BITS(value) as_short(value)
#define MAGNITUDE 0x7FFF
#define INFINITE 0x7C00
#elif T_SIZE == 4
#define BITS(value) as_int(value)
#define MAGNITUDE INT_MAX
#define INFINITE 0x7F800000
#else
#define BITS(value) as_long(value)
#define MAGNITUDE LONG_MAX
#define INFINITE 0x7FF0000000000000L
#endif

// An integer that is least for a side's extreme. The zeros are equal, and NaN beats everything.
// The order is turned by ~, since NVIDIA's compiler gets a minimum of negated integers wrong.
INLINE ranking key_of(T value, int side) {
#if T_FLOAT
  const ranking size = BITS(value) & MAGNITUDE;
  if (size > INFINITE)
    return LEAST_KEY;
  const ranking rank = BITS(value) < 0 && size ? ~size : size;
#else
  const ranking rank = value_of(value);
#endif
  return side == LEAST ? rank : ~rank;
}

typedef struct {
  long key, count;
  long first; // the pack, or in `locate` how many ties the earlier parts have
} extreme;

#define NO_EXTREME ((extreme){GREATEST_KEY, 0, 0})

INLINE extreme earliest(extreme a, extreme b) {
  if (a.key == b.key)
    return (extreme){a.key, a.count + b.count, min(a.first, b.first)};
  return a.key < b.key ? a : b;
}

INLINE extreme summed(extreme a, extreme b) {
  if (a.key == b.key)
    return (extreme){a.key, a.count + b.count, a.first + b.first};
  return a.key < b.key ? a : b;
}

INLINE uint ties_in(const T *values, int pixels, int side, ranking key) {
  uint ties = 0;
  UNROLLED_FOR (int k = 0; k < PIXELS; k++)
    ties |= (uint)(key_of(values[k], side) == key) << k;
  return ties & ((1u << pixels) - 1);
}

kernel GROUP(ITEMS, 1, 1) void survey(IMAGE, TENSOR2(of_parts)) {
  local extreme shared[ITEMS];
  extreme known[SIDES] = {NO_EXTREME, NO_EXTREME};
  FOR_EACH_PACK(at) {
    READ_PACK(at);
    if (pixels < PIXELS)
      UNROLLED_FOR (int k = 1; k < PIXELS; k++)
        pack.lanes[k] = k < pixels ? pack.lanes[k] : pack.lanes[0];
    UNROLLED_FOR (int side = 0; side < SIDES; side++) {
      ranking key = GREATEST_KEY;
      UNROLLED_FOR (int k = 0; k < PIXELS; k++)
        key = min(key, key_of(pack.lanes[k], side));
      if (key <= known[side].key) {
        const int count = popcount(ties_in(pack.lanes, pixels, side, key));
        known[side] = earliest(known[side], (extreme){key, count, at.index});
      }
    }
  }
  UNROLLED_FOR (int side = 0; side < SIDES; side++) {
    FOLD(known[side], shared, earliest);
    if (!get_local_id(0))
      ROW(extreme, of_parts, side)[get_group_id(0)] = known[side];
  }
}

kernel GROUP(ITEMS, 1, 1) void locate(IMAGE, TENSOR2(of_parts), int side, TENSOR1(value),
                                      TENSOR2(points), long capacity, TENSOR1(count),
                                      long channels) {
  local extreme shared[ITEMS];
  local int sums[ITEMS];
  const long own = get_group_id(0);
  extreme all = NO_EXTREME;
  for (long part = get_local_id(0); part < get_num_groups(0); part += ITEMS) {
    const extreme other = ROW(extreme, of_parts, side)[part];
    all = summed(all, (extreme){other.key, other.count, part < own ? other.count : 0});
  }
  FOLD(all, shared, summed);
  if (!get_global_id(0))
    *START(long, count) = all.count;
  for (long row = all.count + get_global_id(0); row < capacity; row += get_global_size(0))
    *AT2(long, points, 0, row) = *AT2(long, points, 1, row) = 0;

  // The value is the first point's, which tells the zeros apart, so even an empty list needs one.
  const extreme here = ROW(extreme, of_parts, side)[own];
  const long stop = here.key == all.key ? min(all.first + here.count, max(capacity, 1L)) : 0;
  cursor at = open_part(width, height, part_packs, here.first - own * part_packs);
  for (long found = all.first; found < stop; advance(&at)) {
    uint ties = 0;
    if (at.index < at.stop) {
      READ_PACK(at);
      ties = ties_in(pack.lanes, pixels, side, all.key);
    }
    int total;
    long place = found + sum_before(popcount(ties), sums, &total);
    for (; ties && place < stop; ties &= ties - 1, place++) {
      const long x = at.column * PIXELS + popcount(~ties & (ties - 1));
      if (!place)
        *START(T, value) = ROW(T, src, at.row)[x];
      if (place < capacity)
        *AT2(long, points, 0, place) = x / channels, *AT2(long, points, 1, place) = at.row;
    }
    found += total;
  }
}
