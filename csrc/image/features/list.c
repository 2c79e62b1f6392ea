// Lists the places of a map whose values reach a level, in raster order. Bands of rows are counted
// and then written, so no order depends on the threads. A list that is too short first finds its
// weakest member, a byte at a time.
//
// Build: 32-byte vectors
#include "image/lists.h"
#include "image/statistics/words.h"
#include "simd/mask_bits.h"

typedef struct {
  int64_t least, step, unlimited;
} list_params;

static const pc_field fields[] = {PC_VARYING_FIELD(list_params, least),
                                  PC_VARYING_FIELD(list_params, step),
                                  PC_FIELD(list_params, unlimited),
                                  {0}};

enum { POINTS, SCORES, TOTAL, MOST_BANDS = 32, BINS = 256, RANK_OF_INFINITY = 0x7f800000 };

// Values as integers in the same order, from `low` to `high` inclusive.
typedef struct {
  int64_t low, high;
} ranks;

typedef struct {
  int64_t count;      // of the ranks that were last asked for
  int64_t next, ties; // where it writes, and how many of the weakest rank it may list
  int64_t bins[BINS];
} band;

typedef struct {
  const pc_job *job;
  ranks wanted;
  int shift; // from a rank to its bin
  int64_t band_count;
  band *bands;
} search;

typedef enum { COUNT, TALLY, WRITE } action;

// A mask that is set in the first byte of each value whose rank is `wanted`.
PC_INLINE vint lanes_within(vint values, ranks wanted, bool is_float) {
  if (!is_float)
    return u8_eq(values, u8_min(u8_max(values, u8_splat(wanted.low)), u8_splat(wanted.high)));
  const vint rank = i32_rank_f32(values);
  const vint outside =
      v_or(i32_gt(i32_splat(wanted.low), rank), i32_gt(rank, i32_splat(wanted.high)));
  return v_clear(i32_splat(0xff), outside);
}

PC_INLINE void take(const search *s, band *own, const uint8_t *row, int64_t x, int64_t y,
                    action what, bool is_float) {
  const int32_t bits = is_float ? ((const int32_t *)row)[x] : row[x];
  const int64_t rank = bits < 0 ? -(bits & INT32_MAX) : bits;
  if (what == TALLY) {
    own->bins[(rank - s->wanted.low) >> s->shift]++;
  } else if (rank > s->wanted.low || own->ties-- > 0) {
    const int64_t step = ((const list_params *)s->job->params)->step;
    float *point = pc_row(s->job->out[POINTS], own->next);
    point[0] = x * step, point[1] = y * step;
    *(float *)pc_row(s->job->out[SCORES], own->next++) =
        is_float ? ((const float *)row)[x] : rank - 1;
  }
}

// How many bytes at the start of a row are zeros, in whole steps.
PC_INLINE int64_t blank_start(const uint8_t *row, int64_t bytes) {
  enum { STEP = 2 * MASK_BYTES };
  int64_t first = 0;
  for (; first + STEP <= bytes; first += STEP) {
    vint any = v_zero();
    for (int at = 0; at < STEP; at += VECTOR_BYTES)
      any = v_or(any, v_load(row + first + at));
    if (v_any(any))
      break;
  }
  return first;
}

PC_INLINE void scan(const search *s, int64_t index, action what, bool is_float) {
  const pc_view *map = s->job->in[0];
  const int size = is_float ? 4 : 1;
  const int64_t bytes = map->shape[1] * size,
                bottom = pc_share(map->shape[0], index + 1, s->band_count);
  const ranks wanted = s->wanted;
  band *own = s->bands + index;
  int64_t count = 0;
  for (int64_t y = pc_share(map->shape[0], index, s->band_count); y < bottom; y++) {
    const uint8_t *row = pc_row(map, y);
    for (int64_t first = is_float ? 0 : blank_start(row, bytes); first < bytes;
         first += MASK_BYTES) {
      // Lanes are found for several vectors at once, which spares mispredicted branches.
      const uint8_t *values = row + first;
      uint8_t tail[MASK_BYTES];
      if (__builtin_expect(first + MASK_BYTES > bytes, 0)) {
        memset(tail, is_float ? 0xff : 0, sizeof tail); // NaN and 0 are never listed
        copy_short(tail, values, bytes - first);
        values = tail;
      }
      vint masks[MASK_VECTORS];
      for (int v = 0; v < MASK_VECTORS; v++)
        masks[v] = lanes_within(v_load(values + v * VECTOR_BYTES), wanted, is_float);
      uint64_t found = mask_bits(masks);
      count += __builtin_popcountll(found);
      for (; what != COUNT && found; found &= found - 1)
        take(s, own, row, (first + __builtin_ctzll(found)) / size, y, what, is_float);
    }
  }
  if (what == COUNT)
    own->count = count;
}

PC_INLINE void scan_any(const search *s, int64_t index, action what) {
  if (s->job->in[0]->dtype == PC_F32)
    scan(s, index, what, true);
  else
    scan(s, index, what, false);
}

PC_FUNCTION(list_count, void *context, int64_t index, void *scratch) {
  (void)scratch;
  scan_any(context, index, COUNT);
}

PC_FUNCTION(list_tally, void *context, int64_t index, void *scratch) {
  (void)scratch;
  memset(((search *)context)->bands[index].bins, 0, BINS * sizeof(int64_t));
  scan_any(context, index, TALLY);
}

PC_FUNCTION(list_write, void *context, int64_t index, void *scratch) {
  (void)scratch;
  scan_any(context, index, WRITE);
}

static int64_t count_within(search *s, ranks wanted) {
  int64_t total = 0;
  s->wanted = wanted;
  if (wanted.low <= wanted.high)
    pc_fork(s->job, s->band_count, list_count, s);
  for (band *each = s->bands; each < s->bands + s->band_count; each++)
    total += each->count = wanted.low <= wanted.high ? each->count : 0;
  return total;
}

// The rank of the `place`th strongest. Leaves each band's count of that rank in its `ties`.
static int64_t rank_at(search *s, int64_t place) {
  do {
    for (s->shift = 0; (s->wanted.high - s->wanted.low) >> s->shift >= BINS;)
      s->shift++;
    pc_fork(s->job, s->band_count, list_tally, s);
    int64_t bin = BINS;
    for (int64_t found = 0; found < place;) {
      place -= found, found = 0, bin--;
      for (band *each = s->bands; each < s->bands + s->band_count; each++)
        found += each->ties = each->bins[bin];
    }
    s->wanted.low += bin << s->shift;
    s->wanted.high = pc_min(s->wanted.high, s->wanted.low + (1 << s->shift) - 1);
  } while (s->shift);
  return s->wanted.low;
}

// Tells the bands what to write where, if only the `capacity` strongest fit.
static void share_out(search *s, ranks all, int64_t capacity) {
  const int64_t weakest = rank_at(s, capacity);
  int64_t left = capacity - count_within(s, (ranks){weakest + 1, all.high});
  for (band *each = s->bands; each < s->bands + s->band_count; each++) {
    each->ties = pc_min(each->ties, left);
    each->count += each->ties, left -= each->ties;
  }
  s->wanted = (ranks){weakest, all.high};
}

static void list_above(const pc_job *job, const pc_window *window) {
  (void)window;
  const list_params *p = job->params;
  const ranks all = {p->least, job->in[0]->dtype == PC_F32 ? RANK_OF_INFINITY : UINT8_MAX};
  search s = {job, .band_count = job->threads > 1 ? pc_min(4 * job->threads, MOST_BANDS) : 1,
              .bands = job->scratch};
  const int64_t total = count_within(&s, all), capacity = job->out[SCORES]->shape[0];
  *(int64_t *)job->out[TOTAL]->data = total;
  if (total && capacity) {
    for (int64_t index = 0; index < s.band_count; index++)
      s.bands[index].ties = total;
    if (total > capacity)
      share_out(&s, all, capacity);
    for (int64_t index = 0, next = 0; index < s.band_count; next += s.bands[index++].count)
      s.bands[index].next = next;
    pc_fork(job, s.band_count, list_write, &s);
  }
  if (!p->unlimited)
    clear_spare_rows(job, total);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  (void)job;
  needs->scratch = MOST_BANDS * sizeof(band);
}

PC_KERNELS({"list_above", list_above, NULL, fields, sizeof(list_params), prepare});
