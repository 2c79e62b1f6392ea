// Lists the peaks of a map of scores, strongest first. A peak is a key of its score's bits above
// its place; only positive scores count, so keys compare as integers. The host does not know how
// many there are, so every kernel has a fixed number of groups, which share the work out.
#define SUM uint
#include "statistics/groups.cl"

#define EACH(i, count) for (size_t i = get_global_id(0); i < (count); i += get_global_size(0))

// The map is dense. A group finds the largest score of its share.
kernel GROUP(ITEMS, 1, 1) void survey(TENSOR1(map), long pixels, TENSOR1(largest), TENSOR1(count)) {
  local int shared[ITEMS];
  int4 four = 0;
  EACH(i, pixels / 4) four = max(four, vload4(i, START(int, map)));
  int most = max(max(four.x, four.y), max(four.z, four.w));
  EACH(i, pixels % 4) most = max(most, START(int, map)[pixels - 1 - i]);
  FOLD(most, shared, max);
  if (get_local_id(0) == 0)
    START(int, largest)[get_group_id(0)] = most;
  if (get_global_id(0) == 0)
    *START(uint, count) = 0;
}

kernel GROUP(ITEMS, 1, 1) void collect(TENSOR1(map), long width, long pixels, TENSOR1(largest),
                                       float quality, TENSOR1(keys), TENSOR1(count)) {
  local int shared[ITEMS];
  int most = 0;
  for (int i = get_local_id(0); i < get_num_groups(0); i += ITEMS)
    most = max(most, START(int, largest)[i]);
  FOLD(most, shared, max);
  const int level = as_int(as_float(most) * quality) & INT_MAX; // quality may be -0
  EACH(i, max(pixels - 2 * width, 0L)) {
    const uint place = i + width;
    const global int *own = START(int, map) + place;
    if (*own <= level || place % (uint)width == 0 || place % (uint)width == width - 1)
      continue;
    int around = 0;
    UNROLLED_FOR (int j = 0; j < 9; j++)
      around = max(around, own[(j / 3 - 1) * width + j % 3 - 1]);
    if (*own == around)
      START(ulong, keys)[atomic_inc(START(uint, count))] = upsample((uint)*own, place);
  }
}

// Sorts each run of ITEMS keys in place.
kernel GROUP(ITEMS, 1, 1) void sort_runs(TENSOR1(keys), TENSOR1(count)) {
  local ulong run[ITEMS];
  const uint n = *START(uint, count), own = get_local_id(0);
  for (uint first = get_group_id(0) * ITEMS; first < n; first += get_global_size(0)) {
    const ulong key = first + own < n ? START(ulong, keys)[first + own] : 0;
    run[own] = key;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    uint stronger = 0;
    for (int i = 0; i < ITEMS; i++)
      stronger += run[i] > key;
    if (key)
      START(ulong, keys)[first + stronger] = key;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Merges go to and fro between the two halves of `keys`, and stop when one run holds all.
INLINE global ulong *after_merges(global ulong *keys, long capacity, ulong run) {
  bool second = false;
  for (ulong done = ITEMS; done < run; done *= WAYS)
    second = !second;
  return keys + second * capacity;
}

// Each key finds its rank in WAYS runs by bisection; the searches overlap to hide their latency.
kernel GROUP(ITEMS, 1, 1) void merge_runs(TENSOR1(keys), long capacity, TENSOR1(count), long run) {
  const uint n = *START(uint, count);
  const global ulong *from = after_merges(START(ulong, keys), capacity, run);
  global ulong *to = after_merges(START(ulong, keys), capacity, run * WAYS);
  EACH(i, run < n ? n : 0) {
    const ulong key = from[i], first = i & -(run * WAYS);
    uint stronger[WAYS] = {0};
    for (uint step = run; step; step /= 2) {
      UNROLLED_FOR (int way = 0; way < WAYS; way++) {
        const ulong reach = (ulong)stronger[way] + step, at = first + way * run + reach - 1;
        const ulong other = from[min(at, (ulong)n - 1)];
        stronger[way] += (reach <= run) & (at < n) & (other > key) ? step : 0;
      }
    }
    ulong rank = first;
    UNROLLED_FOR (int way = 0; way < WAYS; way++)
      rank += stronger[way];
    to[rank] = key;
  }
}
