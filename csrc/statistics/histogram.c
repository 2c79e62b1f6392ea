// Counts each of the 256 levels, and then adds the levels up into bins.
#include <stdatomic.h>

#include "statistics/chunks.h"

enum {
  LEVELS = 256,
  TABLES = 8,          // equal neighbours would otherwise wait for each other's stores
  TABLE_SPACING = 272, // keeps the same level of two tables from being 4 KB apart
  RUN_BYTES = 128,
  MAX_PART_CHUNKS = UINT32_MAX / CHUNK_BYTES,
};

typedef struct {
  int64_t low, high;
} histogram_params;

typedef struct {
  uint8_t buffer[CHUNK_BYTES];
  uint32_t tables[TABLES][TABLE_SPACING];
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

PC_FUNCTION(count_levels, chunk pixels, uint32_t (*tables)[TABLE_SPACING]) {
  const uint8_t *run = pixels.data, *end = run + pixels.bytes;
  for (; end - run >= RUN_BYTES; run += RUN_BYTES) {
    if (is_flat(run)) {
      tables[0][run[0]] += RUN_BYTES;
      continue;
    }
    // One load for four pixels leaves the memory unit to the counters.
#pragma GCC unroll 32
    for (int at = 0; at < RUN_BYTES; at += 4) {
      uint32_t four;
      memcpy(&four, run + at, 4);
      for (int k = 0; k < 4; k++)
        tables[(at + k) % TABLES][four >> 8 * k & 255]++;
    }
  }
  for (; run < end; run++)
    tables[0][*run]++;
}

PC_FUNCTION(histogram_part, void *context, int64_t part, void *scratch) {
  census *all = context;
  workspace *own = scratch;
  memset(own->tables, 0, sizeof own->tables);
  const chunk_range range = chunks_of_part(all->image, part, all->parts);
  for (int64_t index = range.first; index < range.stop; index++)
    count_levels(read_chunk(all->image, index, own->buffer), own->tables);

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
  (void)job;
  needs->task_scratch = sizeof(workspace);
}

static const pc_field fields[] = {
    PC_FIELD(histogram_params, low), PC_FIELD(histogram_params, high), {0}};

PC_KERNELS({"histogram_u8", histogram, .fields = fields, .params_size = sizeof(histogram_params),
            .prepare = prepare});
