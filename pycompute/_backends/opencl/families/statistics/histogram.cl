// The parts count their levels, and then each bin sums those that fall in it. A float's level is
// its bin, and an int16's is counted from the least.
#include "statistics/parts.cl"

#define LEVELS (T_SIZE == 1 ? 256 : 65536)

#if T_SIZE == 1
// Neighbouring work-items use different COPIES of a count, so that flat images do not queue up.
kernel GROUP(ITEMS, 1, 1) void count_levels(IMAGE, TENSOR2(counts)) {
  local uint tallies[LEVELS * COPIES];
  const int own = get_local_id(0);
  for (int k = own; k < LEVELS * COPIES; k += ITEMS)
    tallies[k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_PACK(at) {
    READ_PACK(at);
    UNROLLED_FOR (int k = 0; k < PIXELS; k++)
      if (k < pixels)
        atomic_inc(tallies + value_of(byte_of(pack.words, k)) * COPIES + own % COPIES);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int level = own; level < LEVELS; level += ITEMS) {
    uint sum = 0;
    for (int k = 0; k < COPIES; k++)
      sum += tallies[level * COPIES + (k + own) % COPIES];
    ROW(uint, counts, level)[get_group_id(0)] = sum;
  }
}
#else
#include "statistics/tallies.cl"

#if T_FLOAT
typedef double bound;

INLINE uint level_of(T element, long bins, bound low, bound high) {
  const double value = value_of(element);
  const bool is_inside = value >= low && value < high;
  return is_inside ? min((value - low) * bins / (high - low), bins - 1.) : NO_LEVEL;
}
#else
typedef long bound;

INLINE uint level_of(T element, long bins, bound low, bound high) {
  return element + (T_SIGNED ? 32768 : 0);
}
#endif

// Each column of `counts` takes so few parts that it cannot overflow.
kernel GROUP(ITEMS, 1, 1) void tally_levels(IMAGE, TENSOR2(counts), long columns, long bins,
                                            bound low, bound high) {
  local tallies own;
  global uint *totals = START(uint, counts) + get_group_id(0) % columns;
  open_tallies(&own);
  FOR_EACH_PACK(at) {
    READ_PACK(at);
    UNROLLED_FOR (int k = 0; k < PIXELS; k++) {
      const uint level = level_of(pack.lanes[k], bins, low, high);
      if (k < pixels && level != NO_LEVEL)
        tally(&own, level, totals, columns);
    }
  }
  close_tallies(&own, totals, columns);
}
#endif

INLINE long first_level(long bin, long bins, long low, long high) {
  return clamp(low + (bin * (high - low) + bins - 1) / bins, 0L, (long)LEVELS);
}

kernel GROUP(ITEMS, 1, 1) void fill_bins(TENSOR2(counts), long parts, TENSOR1(out), long bins,
                                         long low, long high) {
  local long shared[ITEMS];
  const long bin = get_group_id(0), stop = first_level(bin + 1, bins, low, high) * parts;
  long sum = 0;
  for (long k = first_level(bin, bins, low, high) * parts + get_local_id(0); k < stop; k += ITEMS)
    sum += START(uint, counts)[k];
  FOLD(sum, shared, PLUS);
  if (!get_local_id(0))
    *AT1(long, out, bin) = sum;
}

// The same with a work-item for each bin, where each has few counts to sum.
kernel void fill_narrow_bins(TENSOR2(counts), long parts, TENSOR1(out), long bins, long low,
                             long high) {
  const long bin = get_global_id(0), stop = first_level(bin + 1, bins, low, high) * parts;
  if (bin >= bins)
    return;
  long sum = 0;
  for (long k = first_level(bin, bins, low, high) * parts; k < stop; k++)
    sum += START(uint, counts)[k];
  *AT1(long, out, bin) = sum;
}
