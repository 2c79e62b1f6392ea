// Lists the places of a map whose ranks lie from `least` to `most`, in raster order. Each work-item
// has a run of places. The weakest rank that fits the list is found first, a byte at a time.
#define SUM long
#include "statistics/groups.cl"

enum { BINS = 256, ABOVE = 0, TIED = 1, FOUND = 2 };

// After each byte, `cuts` has the lowest rank that is left, and how many of those ranks fit.
#define MAP                                                                                        \
  TENSOR2(map), long width, long size, long run, long least, long most, long capacity, TENSOR2(cuts)

// Declares x, y and rank.
#define FOR_EACH_PLACE                                                                             \
  for (long at = get_global_id(0) * run, stop = min(at + run, size), y = at / width,               \
            x = at - y * width, rank;                                                              \
       at < stop && (rank = rank_of(ROW(T, map, y) + x), true);                                    \
       at++, y += ++x == width, x = x == width ? 0 : x)                                            \
    if (rank >= least && rank <= most)

INLINE int rank_of(global const T *value) {
  const int bits = T_FLOAT ? *(global const int *)value : *(global const uchar *)value;
  return bits < 0 ? -(bits & INT_MAX) : bits;
}

INLINE int shift_of(long byte) { return 8 * (T_SIZE - 1 - byte); }

kernel GROUP(ITEMS, 1, 1) void tally(MAP, long byte, TENSOR2(bins)) {
  local uint tallies[BINS];
  const long low = byte ? ROW(long, cuts, byte - 1)[0] : least;
  for (int bin = get_local_id(0); bin < BINS; bin += ITEMS)
    tallies[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_PLACE {
    const ulong bin = (rank - low) >> shift_of(byte);
    if (bin < BINS)
      atomic_inc(tallies + bin);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < BINS; bin += ITEMS)
    ROW(uint, bins, get_group_id(0))[bin] = tallies[bin];
}

kernel GROUP(ITEMS, 1, 1) void narrow(MAP, long byte, TENSOR2(bins), long parts) {
  local long totals[BINS];
  for (int bin = get_local_id(0); bin < BINS; bin += ITEMS) {
    long sum = 0;
    for (long part = 0; part < parts; part++)
      sum += ROW(uint, bins, part)[bin];
    totals[bin] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0))
    return;
  long left = byte ? ROW(long, cuts, byte - 1)[1] : capacity, bin = BINS - 1;
  for (; bin && totals[bin] < left; bin--)
    left -= totals[bin];
  ROW(long, cuts, byte)
  [0] = (byte ? ROW(long, cuts, byte - 1)[0] : least) + (bin << shift_of(byte));
  ROW(long, cuts, byte)[1] = left;
}

kernel GROUP(ITEMS, 1, 1) void count(MAP, TENSOR2(counts)) {
  local long shared[ITEMS];
  const long weakest = ROW(long, cuts, T_SIZE - 1)[0];
  long above = 0, tied = 0, found = 0;
  FOR_EACH_PLACE { above += rank > weakest, tied += rank == weakest, found++; }
  FOLD(above, shared, PLUS);
  FOLD(tied, shared, PLUS);
  FOLD(found, shared, PLUS);
  global long *own = ROW(long, counts, get_group_id(0));
  if (!get_local_id(0))
    own[ABOVE] = above, own[TIED] = tied, own[FOUND] = found;
}

kernel GROUP(ITEMS, 1, 1) void write_list(MAP, TENSOR2(counts), long step, TENSOR2(points),
                                          TENSOR1(scores), TENSOR1(total)) {
  local long shared[ITEMS];
  const long weakest = ROW(long, cuts, T_SIZE - 1)[0], ties = ROW(long, cuts, T_SIZE - 1)[1];
  long above = 0, tied = 0, found = 0, own_above = 0, own_tied = 0, ignored;
  for (long part = get_local_id(0); part < get_num_groups(0); part += ITEMS) {
    global const long *other = ROW(long, counts, part);
    found += other[FOUND];
    if (part < get_group_id(0))
      above += other[ABOVE], tied += other[TIED];
  }
  FOLD(above, shared, PLUS);
  FOLD(tied, shared, PLUS);
  FOLD(found, shared, PLUS);
  FOR_EACH_PLACE { own_above += rank > weakest, own_tied += rank == weakest; }
  above += sum_before(own_above, shared, &ignored);
  tied += sum_before(own_tied, shared, &ignored);
  long next = above + min(tied, ties);
  if (own_above || own_tied)
    FOR_EACH_PLACE {
      if (rank > weakest || (rank == weakest && tied++ < ties)) {
        *AT2(float, points, 0, next) = x * step, *AT2(float, points, 1, next) = y * step;
        *AT1(float, scores, next++) = T_FLOAT ? ROW(T, map, y)[x] : rank - 1;
      }
    }
  for (long row = found + get_global_id(0); row < capacity; row += get_global_size(0))
    *AT2(float, points, 0, row) = *AT2(float, points, 1, row) = *AT1(float, scores, row) = 0;
  if (!get_global_id(0))
    *START(long, total) = found;
}
