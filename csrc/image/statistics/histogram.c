// Counts each of the 256 levels, and then adds the levels up into bins.
//
// Stores are the limit, so a large image is counted two pixels at a time, in a table of all pairs.
// Its counters are bytes, so that most of it stays in the first-level cache.
#include <stdatomic.h>

#include "image/statistics/chunks.h"

enum {
  LEVELS = 256,
  TABLES = 8,          // equal neighbours would otherwise wait for each other's stores
  TABLE_SPACING = 272, // keeps the same level of two tables from being 4 KB apart
  RUN_BYTES = 128,
  SAMPLES = 8,           // vectors that judge a chunk
  LEAST_PAIR_CHUNKS = 8, // in a part, to pay for clearing and folding the pairs
  MAX_PART_CHUNKS = UINT32_MAX / CHUNK_BYTES,
};

typedef struct {
  int64_t low, high;
} histogram_params;

typedef struct {
  uint8_t buffer[CHUNK_BYTES];
  uint32_t tables[TABLES][TABLE_SPACING];
  uint8_t pairs[LEVELS * LEVELS]; // modulo 256, with the rest in the tables
} workspace;

typedef struct {
  const pc_view *image;
  int64_t parts;
  _Atomic int64_t counts[LEVELS];
} census;

PC_INLINE bool is_flat(const uint8_t *run) {
  const vint first = u8_splat(run[0]);
  vint differences = v_zero();
  for (int at = 0; at < RUN_BYTES; at += VECTOR_BYTES)
    differences = v_or(differences, v_xor(v_load(run + at), first));
  return !v_any(differences);
}

// One load for several pixels leaves the memory unit to the counters.
PC_INLINE void count_singly(const uint8_t *run, workspace *own) {
#pragma GCC unroll 32
  for (int at = 0; at < RUN_BYTES; at += 4) {
    uint32_t four;
    memcpy(&four, run + at, sizeof four);
    for (int k = 0; k < 4; k++)
      own->tables[(at + k) % TABLES][four >> 8 * k & 255]++;
  }
}

// Takes turns among places far apart, whose pairs are less often the same.
PC_INLINE void count_in_pairs(const uint8_t *run, workspace *own) {
  enum { PLACES = 4, SPACING = RUN_BYTES / PLACES };
  for (int at = 0; at < SPACING; at += 8) {
    uint64_t eight[PLACES];
    for (int place = 0; place < PLACES; place++)
      memcpy(&eight[place], run + place * SPACING + at, 8);
#pragma GCC unroll 16
    for (int k = 0; k < 4 * PLACES; k++) {
      const uint16_t pair = eight[k % PLACES] >> 16 * (k / PLACES);
      if (__builtin_expect(++own->pairs[pair] == 0, 0)) {
        own->tables[0][pair % LEVELS] += 256;
        own->tables[1][pair / LEVELS] += 256;
      }
    }
  }
}

// Pairs lose where they often repeat, as in a mask.
static bool suits_pairs(chunk pixels) {
  if (pixels.bytes < CHUNK_BYTES)
    return false;
  vint repeats = v_zero();
  for (int at = 0; at < CHUNK_BYTES; at += CHUNK_BYTES / SAMPLES) {
    const vint here = v_load(pixels.data + at),
               next = v_load(pixels.data + at + 12); // same channel
    repeats = u8_sub(repeats, i16_eq(here, next));
  }
  return u8_total(repeats) < SAMPLES * VECTOR_BYTES / 2;
}

PC_FUNCTION(count_levels, chunk pixels, bool in_pairs, workspace *own) {
  const uint8_t *run = pixels.data, *end = run + pixels.bytes;
  for (; end - run >= RUN_BYTES; run += RUN_BYTES)
    if (is_flat(run))
      own->tables[0][run[0]] += RUN_BYTES;
    else if (in_pairs)
      count_in_pairs(run, own);
    else
      count_singly(run, own);
  for (; run < end; run++)
    own->tables[0][*run]++;
}

PC_FUNCTION(fold_pairs, workspace *own) {
  for (int second = 0; second < LEVELS; second++) {
    vint total = v_zero();
    for (int first = 0; first < LEVELS; first += I32_LANES) {
      const vint counts = i32_load_u8(&own->pairs[second * LEVELS + first]);
      v_store(&own->tables[0][first], i32_add(v_load(&own->tables[0][first]), counts));
      total = i32_add(total, counts);
    }
    own->tables[1][second] += i32_total(total);
  }
}

PC_INLINE bool affords_pairs(int64_t chunks) { return chunks >= LEAST_PAIR_CHUNKS; }

PC_FUNCTION(histogram_part, void *context, int64_t part, void *scratch) {
  census *all = context;
  workspace *own = scratch;
  memset(own->tables, 0, sizeof own->tables);
  const chunk_range range = chunks_of_part(all->image, part, all->parts);
  bool has_pairs = false;
  for (int64_t index = range.first; index < range.stop; index++) {
    const chunk pixels = read_chunk(all->image, index, own->buffer);
    const bool in_pairs = (has_pairs || affords_pairs(range.stop - index)) && suits_pairs(pixels);
    if (in_pairs && !has_pairs)
      memset(own->pairs, 0, sizeof own->pairs);
    has_pairs |= in_pairs;
    count_levels(pixels, in_pairs, own);
  }
  if (has_pairs)
    fold_pairs(own);

  uint32_t *counts = own->tables[0];
  for (int level = 0; level < LEVELS; level += I32_LANES) {
    vint sum = v_zero();
    for (int k = 0; k < TABLES; k++)
      sum = i32_add(sum, v_load(&own->tables[k][level]));
    v_store(counts + level, sum);
  }
  for (int level = 0; level < LEVELS; level++)
    if (counts[level])
      atomic_fetch_add_explicit(&all->counts[level], counts[level], memory_order_relaxed);
}

PC_FUNCTION(histogram, const pc_job *job, const pc_window *window) {
  (void)window;
  const histogram_params *params = job->params;
  const int64_t least_parts = pc_divide_up(count_chunks(job->in[0]), MAX_PART_CHUNKS);
  census all = {job->in[0], pc_max(parts_for_threads(job), least_parts)};
  pc_fork(job, all.parts, histogram_part, &all);

  int64_t *out = (int64_t *)job->out[0]->data;
  const int64_t bins = job->out[0]->shape[0], span = params->high - params->low;
  memset(out, 0, bins * sizeof *out);
  for (int64_t level = pc_max(params->low, 0); level < pc_min(params->high, LEVELS); level++)
    out[bins == span ? level - params->low : (level - params->low) * bins / span] +=
        all.counts[level];
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->task_scratch =
      affords_pairs(count_chunks(job->in[0])) ? sizeof(workspace) : offsetof(workspace, pairs);
}

static const pc_field fields[] = {
    PC_VARYING_FIELD(histogram_params, low), PC_VARYING_FIELD(histogram_params, high), {0}};

PC_KERNELS({"histogram_u8", histogram, .fields = fields, .params_size = sizeof(histogram_params),
            .prepare = prepare});
