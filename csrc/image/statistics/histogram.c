// Each part counts its levels, and adds them up into the bins. A float's level is its bin.
#include <stdatomic.h>

#include "image/pixel_types.h"
#include "image/statistics/chunks.h"
#include "image/statistics/counter.h"

enum {
  MAX_PART_CHUNKS = UINT32_MAX / CHUNK_BYTES,
  FLOATS_AT_ONCE = 512,
  WIDE_LANES = VECTOR_BYTES / sizeof(int64_t),
};

typedef struct {
  double low, high; // whole numbers, unless the pixels are floats
} histogram_params;

typedef struct {
  uint8_t buffer[CHUNK_BYTES];
  uint8_t levels[CHUNK_BYTES]; // of floats
  uint8_t counter[];
} workspace;

typedef struct {
  pc_view values;
  const histogram_params *range;
  int64_t *out;
  int64_t bins, parts;
} census;

PC_INLINE bool is_float(pc_dtype type) {
  return type == PC_F16 || type == PC_F32 || type == PC_F64;
}

static int level_size(const pc_view *image, int64_t bins) {
  return is_float(image->dtype) ? 1 + (bins > levels_of(1)) : image->itemsize;
}

PC_INLINE void add_to_bin(const census *all, int64_t bin, int64_t count) {
  if (all->parts == 1)
    all->out[bin] += count;
  else if (count)
    atomic_fetch_add_explicit((_Atomic int64_t *)all->out + bin, count, memory_order_relaxed);
}

// `counts` are those of the levels from `first` to `stop`.
PC_FUNCTION(add_to_bins, const census *shared, const uint32_t *counts, int64_t first, int64_t stop,
            int64_t low, int64_t high) {
  const census all = {.out = shared->out, .bins = shared->bins, .parts = shared->parts};
  const int64_t span = high - low, end = pc_min(stop, high);
  int64_t level = pc_max(first, low);
  if (all.bins == span && all.parts == 1)
    for (; level + WIDE_LANES <= end; level += WIDE_LANES)
      v_store(all.out + level - low, i64_load_u32(counts + level - first));
  else if (all.bins == span) // most 16-bit images use few of their levels
    for (; level + I32_LANES <= end; level += I32_LANES)
      if (v_any(v_load(counts + level - first)))
        for (int k = 0; k < I32_LANES; k++)
          add_to_bin(&all, level + k - low, counts[level + k - first]);
  for (; all.bins == span && level < end; level++)
    add_to_bin(&all, level - low, counts[level - first]);
  while (level < end) {
    const int64_t bin = (level - low) * all.bins / span;
    const int64_t next = pc_min(low + pc_divide_up((bin + 1) * span, all.bins), end);
    int64_t count = 0;
    for (; level < next; level++)
      count += counts[level - first];
    add_to_bin(&all, bin, count);
  }
}

// A value outside the range gets bin 0. The count is of whole vectors.
PC_FUNCTION(find_bins, int32_t *bins, int32_t *outside, const double *values, int64_t count,
            const census *all) {
  const vf64 low = f64_splat(all->range->low), high = f64_splat(all->range->high);
  const vf64 span = f64_sub(high, low), factor = f64_splat(all->bins);
  const vint last = i32_splat(all->bins - 1);
  vint inside_count = v_zero();
  for (int64_t at = 0; at < count; at += I32_LANES) {
    vf64 places[2];
    vint masks[2];
    for (int k = 0; k < 2; k++) {
      const vf64 value = f64_load(values + at + k * F64_LANES);
      masks[k] = v_and(f64_ge(value, low), f64_gt(high, value));
      places[k] = f64_floor(f64_div(f64_mul(f64_sub(value, low), factor), span));
    }
    const vint inside = i32_from_masks(masks[0], masks[1]);
    v_store(bins + at, v_and(i32_min(i32_round_f64(places[0], places[1]), last), inside));
    inside_count = i32_sub(inside_count, inside);
  }
  *outside = count - i32_total(inside_count);
}

// Returns how many of the values are outside the range, and so are to be taken off level 0.
static int64_t count_floats(const census *all, counter *into, chunk pixels, uint8_t *levels) {
  const int64_t size = all->values.itemsize, count = pixels.bytes / size;
  int64_t total = 0;
  for (int64_t done = 0; done < count; done += FLOATS_AT_ONCE) {
    const int64_t now = pc_min(count - done, FLOATS_AT_ONCE), padded = pc_round_up(now, I32_LANES);
    double widened[FLOATS_AT_ONCE];
    int32_t bins[FLOATS_AT_ONCE], outside;
    const void *values = pixels.data + done * size;
    if (size < 8 || now < padded) {
      convert_pixels(widened, PC_F64, values, all->values.dtype, now);
      for (int64_t k = now; k < padded; k++)
        widened[k] = all->range->low;
      values = widened;
    }
    find_bins(bins, &outside, values, padded, all);
    convert_pixels(levels + done * into->size, into->size == 1 ? PC_U8 : PC_U16, bins, PC_I32, now);
    total += outside;
  }
  count_levels(into, levels, count);
  return total;
}

PC_FUNCTION(histogram_part, void *context, int64_t part, void *scratch) {
  const census *all = context;
  workspace *own = scratch;
  const pc_view *image = &all->values;
  const chunk_range range = chunks_of_part(image, part, all->parts);
  const int64_t bytes =
      pc_min(range.stop * CHUNK_BYTES, count_bytes(image)) - range.first * CHUNK_BYTES;
  counter into = open_counter(level_size(image, all->bins), bytes / image->itemsize, own->counter);
  int64_t outside = 0;
  for (int64_t index = range.first; index < range.stop; index++) {
    const chunk pixels = read_chunk(image, index, own->buffer);
    if (is_float(image->dtype))
      outside += count_floats(all, &into, pixels, own->levels);
    else
      count_levels(&into, pixels.data, pixels.bytes / image->itemsize);
  }
  uint32_t *counts = close_counter(&into);
  if (is_float(image->dtype)) {
    counts[0] -= outside;
    return add_to_bins(all, counts, 0, all->bins, 0, all->bins);
  }
  const int64_t low = all->range->low, high = all->range->high;
  int64_t stop = levels_of(into.size);
  if (image->dtype == PC_BOOL) {
    counts[1] = bytes - counts[0];
    stop = 2;
  } else if (image->dtype == PC_I16) {
    stop /= 2;
    add_to_bins(all, counts + stop, -stop, 0, low, high);
  }
  add_to_bins(all, counts, 0, stop, low, high);
}

PC_FUNCTION(histogram, const pc_job *job, const pc_window *window) {
  (void)window;
  const int64_t least_parts = pc_divide_up(count_chunks(job->in[0]), MAX_PART_CHUNKS);
  census all = {as_values(job->in[0]), job->params, (int64_t *)job->out[0]->data,
                job->out[0]->shape[0], pc_max(parts_for_threads(job), least_parts)};
  memset(all.out, 0, all.bins * sizeof *all.out);
  pc_fork(job, all.parts, histogram_part, &all);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int size = level_size(job->in[0], job->out[0]->shape[0]);
  needs->task_scratch = sizeof(workspace) + counter_bytes(size, pc_size(job->in[0]));
}

static const pc_field fields[] = {
    PC_VARYING_FIELD(histogram_params, low), PC_VARYING_FIELD(histogram_params, high), {0}};

#define HISTOGRAM(type)                                                                            \
  {"histogram_" #type, histogram, NULL, fields, sizeof(histogram_params), prepare}

PC_KERNELS(HISTOGRAM(b8), HISTOGRAM(u8), HISTOGRAM(u16), HISTOGRAM(i16), HISTOGRAM(f16),
           HISTOGRAM(f32), HISTOGRAM(f64));
