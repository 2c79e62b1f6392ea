// The medians of 3x3 and 5x5, by networks of comparisons. The pixels that a square takes from one
// row are sorted once, for all the squares above and below that hold them.
//
// Build: no scheduling
#include "image/filters/walk.h"
#include "image/rank/keys.h"
#include "image/rank/median.h"

PC_INLINE void sort_two(pc_dtype type, vint *low, vint *high) {
  const vint least = lesser_keys(type, *low, *high);
  *high = greater_keys(type, *low, *high);
  *low = least;
}

PC_INLINE void load_keys(pc_dtype type, vint keys[], int count, const char *source,
                         int64_t channels) {
  UNROLLED (k, count)
    keys[k] = keys_of((order){type, GREATEST}, v_load(source + k * channels * KEY_BYTES(type)));
}

PC_INLINE vint middle_of_three(pc_dtype type, vint a, vint b, vint c) {
  sort_two(type, &a, &b);
  return greater_keys(type, a, lesser_keys(type, b, c));
}

// The median of three sorted rows is that of the greatest of their lows, the median of their
// middles and the least of their highs.
PC_INLINE void step_3x3(walker *at, const void *context) {
  const pc_dtype type = *(const pc_dtype *)context;
  vint row[3], *above = at->kept, *far = at->kept + 3;
  load_keys(type, row, 3, at->source, at->channels);
  sort_two(type, &row[0], &row[1]);
  sort_two(type, &row[1], &row[2]);
  sort_two(type, &row[0], &row[1]);
  const vint low = greater_keys(type, greater_keys(type, far[0], above[0]), row[0]);
  const vint high = lesser_keys(type, lesser_keys(type, far[2], above[2]), row[2]);
  const vint middle = middle_of_three(type, far[1], above[1], row[1]);
  at->results[0] = pixels_of((order){type, GREATEST}, middle_of_three(type, low, high, middle));
  UNROLLED (k, 3)
    far[k] = above[k], above[k] = row[k];
}

PC_INLINE void median_3x3(const stencil_band *band, pc_dtype type) {
  const column shape = {.elements = VECTOR_BYTES / KEY_BYTES(type),
                        .source_bytes = VECTOR_BYTES,
                        .kept = 6,
                        .vectors = 1,
                        .outputs = 1,
                        .long_steps = is_float(type)};
  walk(band, shape, step_3x3, &type);
}

PC_INLINE void sort_five(pc_dtype type, vint keys[5]) {
  static const int PAIRS[][2] = {{0, 3}, {1, 4}, {0, 2}, {1, 3}, {0, 1},
                                 {2, 4}, {1, 2}, {3, 4}, {2, 3}};
  UNROLLED (k, 9)
    sort_two(type, &keys[PAIRS[k][0]], &keys[PAIRS[k][1]]);
}

// Batcher's merge of two sorted halves, as the middle of a network for halves of 2^levels. The
// compiler drops the comparisons that no result in use depends on.
PC_INLINE void merge_halves(pc_dtype type, vint keys[], int half, int levels) {
  const int missing = (1 << levels) - half;
  UNROLLED (k, half - missing)
    sort_two(type, &keys[k], &keys[k + (1 << levels)]);
  UNROLLED (level, levels) {
    const int apart = 1 << (levels - 1 - level);
    UNROLLED (pair, (1 << levels) - apart) {
      const int k = (pair / apart * 2 + 1) * apart + pair % apart - missing;
      if (k >= 0 && k + apart < 2 * half)
        sort_two(type, &keys[k], &keys[k + apart]);
    }
  }
}

// Of 20 sorted keys and 5 more, only the middle six of the 20 can be the median.
PC_INLINE vint middle_of_25(pc_dtype type, const vint twenty[20], const vint five[5]) {
  vint best = twenty[12];
  UNROLLED (k, 5)
    best = lesser_keys(type, best, greater_keys(type, twenty[11 - k], five[k]));
  return pixels_of((order){type, GREATEST}, best);
}

// The state of a column is its last four sorted rows, by their numbers modulo 4.
enum { ROW_BYTES = 5 * VECTOR_BYTES, KEPT_ROWS = 4 };

PC_INLINE void recall_row(vint keys[5], const char *state, int64_t row) {
  UNROLLED (k, 5)
    keys[k] = v_load(state + (row & (KEPT_ROWS - 1)) * ROW_BYTES + k * VECTOR_BYTES);
}

PC_INLINE void keep_row(char *state, int64_t row, const vint keys[5]) {
  UNROLLED (k, 5)
    v_store(state + (row & (KEPT_ROWS - 1)) * ROW_BYTES + k * VECTOR_BYTES, keys[k]);
}

PC_INLINE void sort_row(pc_dtype type, vint keys[5], const stencil_band *band, int64_t r,
                        int64_t at) {
  fetch((uintptr_t)band->sources[r] + at, band->source_ahead, 1);
  load_keys(type, keys, 5, band->sources[r] + at, band->channels);
  sort_five(type, keys);
}

PC_INLINE void store_result(const stencil_band *band, int64_t r, int64_t at, vint pixels) {
  char *out = band->out[0] + r * band->out_stride[0] + at;
  fetch((uintptr_t)out, band->out_ahead[0], 1);
  v_store(out, pixels);
}

// Two squares at a time share four rows, and the lower two of those serve the next two squares.
PC_INLINE void median_5x5(const stencil_band *given, pc_dtype type) {
  const stencil_band band = *given; // a copy, which no store of results can change
  for (int64_t at = 0; at < band.count * KEY_BYTES(type); at += VECTOR_BYTES) {
    char *state = band.state + at * KEPT_ROWS * 5;
    vint shared[20], lower[10], own[5];
    recall_row(lower, state, band.pushed - 3);
    recall_row(lower + 5, state, band.pushed - 2);
    merge_halves(type, lower, 5, 3);
    for (int64_t r = 0; r < band.rows; r += 2) {
      const int64_t row = band.pushed + r;
      UNROLLED (k, 10)
        shared[k] = lower[k];
      recall_row(own, state, row - 4);
      recall_row(lower, state, row - 1);
      sort_row(type, lower + 5, &band, r, at);
      keep_row(state, row, lower + 5);
      merge_halves(type, lower, 5, 3);
      UNROLLED (k, 10)
        shared[10 + k] = lower[k];
      merge_halves(type, shared, 10, 4);
      store_result(&band, r, at, middle_of_25(type, shared, own));
      if (r + 1 == band.rows)
        break;
      sort_row(type, own, &band, r + 1, at);
      keep_row(state, row + 1, own);
      store_result(&band, r + 1, at, middle_of_25(type, shared, own));
    }
  }
}

#define DEFINE_NETWORKS(suffix, type)                                                              \
  BAND_FILTER(median_##suffix##_3x3) { median_3x3(band, type); }                                   \
  BAND_FILTER(median_##suffix##_5x5) { median_5x5(band, type); }
FOR_EACH_TYPE(DEFINE_NETWORKS)

#define LIST_NETWORKS(suffix, type)                                                                \
  [type] = {BY_BANDS(median_##suffix##_3x3, 6 * KEY_BYTES(type)),                                  \
            BY_BANDS(median_##suffix##_5x5, KEPT_ROWS * 5 * KEY_BYTES(type))},

const stencil *network_filter(pc_dtype type, int64_t side) {
  static const stencil ALL[][2] = {FOR_EACH_TYPE(LIST_NETWORKS)};
  return side <= 5 ? &ALL[type][side == 5] : NULL;
}
