// The driver of bands.h. A window is made in blocks of columns, each from top to bottom.
//
// Build: 32-byte vectors
#include "image/resize/bands.h"

#include "image/pixel_types.h"
#include "platform/overflow.h"
#include "simd/simd.h"

// How many values of a band stay in the second cache, and in the first.
enum { BLOCK_VALUES = 6144, TILE_VALUES = 384 };

// A number of output pixels, and the most source pixels that they need.
typedef struct {
  int64_t made, read;
} stretch;

typedef struct {
  const pc_job *job;
  const band_method *method;
  filter_table tables[2];
  int64_t channels;
  stretch block, tile;
  row_set sources, results; // of the pass across
  char *columns, *sums, *spare;
} band_plan;

static stretch stretch_of(const pc_job *job, int64_t values) {
  const resize_params *params = job->params;
  const int64_t n = params->source_size[1], m = params->result_size[1], most = params->taps[1];
  const int64_t pixels = pc_max(values / pc_channels(job->in[0]), 2 * most);
  const int64_t made = pc_clamp(n > m ? pixels * m / n : pixels, 1, job->out[0]->shape[1]);
  return (stretch){made, pc_min((made - 1) * n / m + most + 2, job->in[0]->shape[1])};
}

// An odd number of cache lines, so that the rows of a band fall into different sets.
static int64_t row_stride(const band_plan *plan, int64_t pixels) {
  const int64_t bytes = (pixels * plan->channels + SPARE_VALUES) * plan->method->itemsize;
  return pc_round_up(bytes, PC_ALIGNMENT) | PC_ALIGNMENT;
}

static char *take(char *scratch, int64_t *used, int64_t bytes) {
  *used += bytes;
  return scratch ? scratch + (*used - bytes) : NULL;
}

// Returns the bytes of scratch that it takes.
static int64_t lay_out(band_plan *plan, const pc_job *job, char *scratch) {
  const resize_params *params = job->params;
  const band_method *method = plan->method = job->variant;
  const int64_t channels = plan->channels = pc_channels(job->in[0]);
  plan->job = job;
  plan->block = stretch_of(job, BLOCK_VALUES), plan->tile = stretch_of(job, TILE_VALUES);
  row_set *sources = &plan->sources, *results = &plan->results;
  *sources = (row_set){NULL, row_stride(plan, plan->block.read), method->band, method->dtype};
  *results = (row_set){NULL, row_stride(plan, plan->block.made), method->band, method->result};
  if (!params->down_first) {
    sources->count = 0, results->dtype = method->dtype;
    results->count = 2 * (params->taps[0] + method->band);
  }
  int64_t used = 0;
  sources->data = take(scratch, &used, sources->count * sources->stride);
  results->data = take(scratch, &used, (results->count + 1) * results->stride); // taps go in pairs
  plan->spare = take(scratch, &used, sources->stride);
  const int64_t columns = (plan->tile.read + params->taps[1] + 1) * channels + SPARE_VALUES;
  plan->columns = take(scratch, &used, columns * VECTOR_BYTES);
  plan->sums = take(scratch, &used, (plan->tile.made * channels + SPARE_VALUES) * VECTOR_BYTES);
  return used;
}

void prepare_bands(const pc_job *job, pc_needs *needs) {
  band_plan plan;
  needs->packed = filter_tables_size(job);
  needs->scratch = pc_size(job->out[0]) ? lay_out(&plan, job, NULL) : 0;
}

PC_INLINE row_set skip_values(const band_plan *plan, row_set all, int64_t values) {
  all.data += values * (all.dtype == PC_U8 ? 1 : plan->method->itemsize);
  return all;
}

// Makes pixels `left` to `right`. Both bands start at what the first of those needs.
static void pass_across(const band_plan *plan, row_set to, row_set from, int64_t left,
                        int64_t right) {
  const filter_table table = plan->tables[1];
  band_tile tile = {table, .channels = plan->channels, .columns = plan->columns,
                    .sums = plan->sums};
  for (int64_t x = left; x < right; x += tile.pixels) {
    const int64_t start = table.runs[x].start;
    tile.table.runs = table.runs + x, tile.table.weights = table.weights + x * table.stride;
    tile.pixels = pc_min(plan->tile.made, right - x);
    tile.values = (table.runs[x + tile.pixels - 1].stop - start) * plan->channels;
    plan->method->across(skip_values(plan, to, (x - left) * plan->channels),
                         skip_values(plan, from, (start - table.runs[left].start) * plan->channels),
                         &tile);
  }
}

PC_INLINE void pass_down(const band_plan *plan, char *to, row_set from, int64_t values, int64_t y) {
  const filter_table *table = &plan->tables[0];
  plan->method->down(to, from, values, table->weights + y * table->stride, table->bits,
                     plan->spare);
}

PC_INLINE char *pixel_at(const pc_view *image, int64_t y, int64_t x) {
  return (char *)pc_row(image, y) + x * pc_pixel_size(image);
}

PC_INLINE row_set rows_of(const pc_view *image, int64_t y, int64_t x, int64_t count) {
  return (row_set){pixel_at(image, y, x), image->stride[0], count, image->dtype};
}

static void go_down_first(const band_plan *plan, int64_t top, int64_t bottom, int64_t left,
                          int64_t right) {
  const pc_view *source = plan->job->in[0], *result = plan->job->out[0];
  const int64_t start = plan->tables[1].runs[left].start;
  const int64_t values = (plan->tables[1].runs[right - 1].stop - start) * plan->channels;
  const row_set sources = plan->sources, results = plan->results;
  for (int64_t y = top; y < bottom; y += sources.count) {
    const int64_t count = pc_min(sources.count, bottom - y);
    for (int64_t k = 0; k < count; k++) {
      const tap_run run = plan->tables[0].runs[y + k];
      pass_down(plan, sources.data + k * sources.stride,
                rows_of(source, run.first, start, run.count), values, y + k);
    }
    for (int64_t k = count; k < sources.count && y == top; k++) // no slow subnormals
      memset(sources.data + k * sources.stride, 0, values * plan->method->itemsize);
    pass_across(plan, results, sources, left, right);
    for (int64_t k = 0; k < count; k++)
      convert_pixels(pixel_at(result, y + k, left), result->dtype,
                     results.data + k * results.stride, results.dtype,
                     (right - left) * plan->channels);
  }
}

// `plan->results` holds what the pass across made of the source's row_set from `held` to `next`.
static void go_across_first(const band_plan *plan, int64_t top, int64_t bottom, int64_t left,
                            int64_t right) {
  const pc_view *source = plan->job->in[0];
  const tap_run *runs = plan->tables[0].runs;
  const int64_t start = plan->tables[1].runs[left].start, end = runs[bottom - 1].stop;
  const int64_t band = plan->method->band, stride = plan->results.stride;
  char *const kept = plan->results.data;
  for (int64_t y = top, held = 0, next = 0; y < bottom; y++) {
    const tap_run run = runs[y];
    if (next <= run.start)
      held = next = run.start;
    for (; next < run.stop; next = pc_min(next + band, end)) {
      if (next - held + band > plan->results.count) {
        memmove(kept, kept + (run.start - held) * stride, (next - run.start) * stride);
        held = run.start;
      }
      pass_across(plan, (row_set){kept + (next - held) * stride, stride, band, plan->results.dtype},
                  rows_of(source, next, start, pc_min(band, end - next)), left, right);
    }
    pass_down(plan, pixel_at(plan->job->out[0], y, left),
              (row_set){kept + (run.first - held) * stride, stride, run.count, plan->results.dtype},
              (right - left) * plan->channels, y);
  }
}

void resize_in_bands(const pc_job *job, const pc_window *window) {
  band_plan plan;
  lay_out(&plan, job, job->scratch);
  for (int axis = 0; axis < 2; axis++)
    plan.tables[axis] = open_filter_table(job, job->packed, axis);
  const bool may_overflow = job->in[0]->dtype == plan.method->dtype;
  if (may_overflow)
    forget_overflows();
  const int64_t width = window->stop[1] - window->start[1];
  const int64_t blocks = pc_divide_up(width, plan.block.made), step = pc_divide_up(width, blocks);
  for (int64_t x = window->start[1]; x < window->stop[1]; x += step)
    (((const resize_params *)job->params)->down_first ? go_down_first : go_across_first)(
        &plan, window->start[0], window->stop[0], x, pc_min(x + step, window->stop[1]));
  if (may_overflow && has_overflowed())
    plan.method->repair(job, window, plan.tables);
}
