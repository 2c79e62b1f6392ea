// What follows from the count of each level of the type T. One group does it all.
#define SUM long
#include "quotient.cl"
#include "statistics/groups.cl"

#define LEVELS (1 << 8 * T_SIZE)

// As csrc/image/tone/equalize.c.
kernel GROUP(ITEMS, 1, 1) void equalizing_table(TENSOR1(counts), TENSOR1(table)) {
  local long shared[ITEMS];
  long pixels = 0, darkest = LEVELS - 1;
  for (long level = get_local_id(0); level < LEVELS; level += ITEMS) {
    const long count = *AT1(long, counts, level);
    pixels += count;
    darkest = count ? min(darkest, level) : darkest;
  }
  FOLD(pixels, shared, PLUS);
  FOLD(darkest, shared, min);
  const long others = pixels - *AT1(long, counts, darkest);
  const float scale = others ? quotient(LEVELS - 1, convert_float_rte(others)) : 0;

  const int first = get_local_id(0) * (LEVELS / ITEMS), stop = first + LEVELS / ITEMS;
  long sum = 0, total;
  for (int level = first; level < stop; level++)
    sum += *AT1(long, counts, level);
  sum = sum_before(sum, shared, &total) + others - pixels;
  for (int level = first; level < stop; level++) {
    sum += *AT1(long, counts, level);
    *AT1(T, table, level) = others ? CONVERT(T, _sat_rte)(convert_float_rte(sum) * scale) : darkest;
  }
}

#ifdef cl_khr_fp64
typedef struct {
  double variance;
  long level;
} split;

INLINE split better(split a, split b) {
  return a.variance > b.variance || (a.variance == b.variance && a.level < b.level) ? a : b;
}

// As csrc/image/tone/otsu.c. The group takes ITEMS levels at a time, and one work-item does what
// has to be carried from level to level.
kernel GROUP(ITEMS, 1, 1) void otsu_level(TENSOR1(counts), TENSOR1(out)) {
  local long shared[ITEMS];
  local double shares[ITEMS], darks[ITEMS], dark_means[ITEMS];
  local split splits[ITEMS];
  const int own = get_local_id(0);
  long pixels = 0, sum = 0, brightest = 0;
  for (long level = own; level < LEVELS; level += ITEMS) {
    const long count = *AT1(long, counts, level);
    pixels += count, sum += level * count;
    brightest = count ? level : brightest;
  }
  FOLD(pixels, shared, PLUS);
  FOLD(sum, shared, PLUS);
  FOLD(brightest, shared, max);

  const double each = 1. / pixels, mean = sum * each;
  double dark = 0, dark_mean = 0;
  split best = {0, 0};
  for (int first = 0; first <= brightest; first += ITEMS) {
    shares[own] = *AT1(long, counts, first + own) * each;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; !own && k < ITEMS; k++) {
      const double share = shares[k], moment = dark_mean * dark;
      dark += share;
      if (share > 0 && min(dark, 1 - dark) >= FLT_EPSILON)
        dark_mean = (moment + (first + k) * share) / dark;
      darks[k] = dark, dark_means[k] = dark_mean;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const double below = darks[own], above = 1 - below;
    if (shares[own] > 0 && min(below, above) >= FLT_EPSILON) {
      const double gap = dark_means[own] - (mean - below * dark_means[own]) / above;
      best = better(best, (split){below * above * gap * gap, first + own});
    }
  }
  FOLD(best, splits, better);
  if (!own)
    *START(T, out) = best.level;
}
#endif
