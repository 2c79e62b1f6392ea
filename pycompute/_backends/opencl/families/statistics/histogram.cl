// Each part counts its levels in local memory, and then each bin sums those that fall in it.
#include "statistics/parts.cl"

enum { LEVELS = 256 };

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
        atomic_inc(tallies + byte_of(pack.words, k) * COPIES + own % COPIES);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int level = own; level < LEVELS; level += ITEMS) {
    uint sum = 0;
    for (int k = 0; k < COPIES; k++)
      sum += tallies[level * COPIES + (k + own) % COPIES];
    ROW(uint, counts, level)[get_group_id(0)] = sum;
  }
}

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
