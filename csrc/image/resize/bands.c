// The driver of bands.h. It cuts a window into blocks of columns for the pass down, and those into
// tiles for the pass across.
//
// Build: 32-byte vectors
#include "image/resize/bands.h"

#include "image/pixel_types.h"
#include "platform/overflow.h"
#include "simd/simd.h"

// How many values of a band stay in the second cache, and in the first.
enum { BLOCK_VALUES = 6144, TILE_VALUES = 256 };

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

static stretch stretch_of(const pc_job *job, int64_t values, int least_filters) {
  const resize_params *params = job->params;
  const int64_t n = params->source_size[1], m = params->result_size[1], most = params->taps[1];
  const int64_t pixels = pc_max(values / pc_channels(job->in[0]), least_filters * most);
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
  plan->block = stretch_of(job, BLOCK_VALUES, 16), plan->tile = stretch_of(job, TILE_VALUES, 4);
  row_set *sources = &plan->sources, *results = &plan->results;
  *sources = (row_set){
      .stride = row_stride(plan, plan->block.read), .count = method->band, .dtype = method->dtype};
  *results = (row_set){
      .stride = row_stride(plan, plan->tile.made), .count = method->band, .dtype = method->result};
  if (!params->down_first) {
    sources->stride = row_stride(plan, plan->tile.read), results->dtype = method->dtype;
    results->stride = row_stride(plan, plan->block.made);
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

PC_INLINE row_set rows_of(const pc_view *image, int64_t y, int64_t x, int64_t count,
                          int64_t ahead) {
  char *data = (char *)pc_row(image, y) + x * pc_pixel_size(image);
  return (row_set){data, image->stride[0], y, count, ahead, image->dtype};
}

// An even share of what is left, which is at most `most`.
PC_INLINE int64_t next_share(int64_t left, int64_t most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

// For too few rows or values of the source, which the pass across would read past.
static const row_set *copy_to_band(const band_plan *plan, row_set *band, const row_set *from,
                                   int64_t bytes) {
  *band = plan->sources, band->dtype = from->dtype;
  for (int64_t k = 0; k < band->count; k++)
    copy_short(band->data + k * band->stride,
               from->data + pc_min(k, from->count - 1) * from->stride, bytes);
  return band;
}

// Makes pixels `left` to `right`. Both bands start at what the first of those needs. Unless the
// pass can store to `to`, a tile goes through `plan->results`.
static void pass_across(const band_plan *plan, const row_set *to, int to_size, const row_set *from,
                        int from_size, int64_t left, int64_t right) {
  const filter_table *table = &plan->tables[1];
  const row_set *staged = &plan->results;
  const int64_t channels = plan->channels, band = plan->method->band;
  const bool is_first = !((const resize_params *)plan->job->params)->down_first;
  const bool is_direct = to->dtype == staged->dtype && to->count == band;
  row_set made = *to, read = *from, spare;
  band_tile tile = {.channels = channels, .columns = plan->columns, .sums = plan->sums};
  for (int64_t x = left; x < right; x += tile.pixels) {
    const int64_t start = table->runs[x].start;
    tile.table = table_from(table, x), tile.pixels = next_share(right - x, plan->tile.made);
    tile.values = (table->runs[x + tile.pixels - 1].stop - start) * channels;
    made.data = to->data + (x - left) * channels * to_size;
    read.data = from->data + (start - table->runs[left].start) * channels * from_size;
    const row_set *whole = &read;
    if (is_first && (from->count < band || tile.values < LEAST_EXACT_VALUES))
      whole = copy_to_band(plan, &spare, &read, tile.values * from_size);
    const int64_t values = tile.pixels * channels;
    made.ahead = values * to_size;
    if (is_direct && (values >= LEAST_EXACT_VALUES || is_first)) {
      plan->method->across(&made, whole, &tile);
      continue;
    }
    plan->method->across(staged, whole, &tile);
    for (int64_t k = 0; k < to->count; k++)
      convert_pixels(made.data + k * to->stride, to->dtype, staged->data + k * staged->stride,
                     staged->dtype, values);
  }
}

static void go_down_first(const band_plan *plan, const pc_window *window) {
  const pc_view *source = plan->job->in[0], *result = plan->job->out[0];
  const band_method *method = plan->method;
  const tap_run *columns = plan->tables[1].runs;
  row_set middles = plan->sources;
  // What a short band leaves unwritten must be no slow subnormal.
  for (int64_t k = window->stop[0] - window->start[0]; k < method->band; k++)
    memset(middles.data + k * middles.stride, 0, middles.stride);
  for (int64_t y = window->start[0]; y < window->stop[0]; y += method->band) {
    const filter_table down = table_from(&plan->tables[0], y);
    middles.count = pc_min(method->band, window->stop[0] - y);
    for (int64_t x = window->start[1], pixels; x < window->stop[1]; x += pixels) {
      pixels = next_share(window->stop[1] - x, plan->block.made);
      const int64_t start = columns[x].start;
      const int64_t values = (columns[x + pixels - 1].stop - start) * plan->channels;
      const int64_t ahead = (down.runs->stop - down.runs->start + 1) / 2 * source->stride[0];
      const row_set from = rows_of(source, down.runs->start, start, 0, ahead);
      method->down(&middles, &from, &down, values, plan->spare);
      const row_set to = rows_of(result, y, x, middles.count, 0);
      pass_across(plan, &to, result->itemsize, &middles, method->itemsize, x, x + pixels);
    }
  }
}

// `held` has what the pass across has made of the source's rows.
static void go_across_first(const band_plan *plan, int64_t top, int64_t bottom, int64_t left,
                            int64_t right) {
  const pc_view *source = plan->job->in[0];
  const band_method *method = plan->method;
  const tap_run *runs = plan->tables[0].runs;
  const int64_t start = plan->tables[1].runs[left].start, end = runs[bottom - 1].stop;
  const int64_t band = method->band, stride = plan->results.stride;
  row_set held = plan->results, fresh = held;
  fresh.count = band;
  for (int64_t y = top, next = 0, ready; y < bottom; y += ready) {
    const tap_run run = runs[y];
    if (next <= run.start)
      held.first = next = run.start;
    for (; next < run.stop; next = pc_min(next + band, end)) {
      if (next - held.first + band > held.count) {
        memmove(held.data, held.data + (run.start - held.first) * stride,
                (next - run.start) * stride);
        held.first = run.start;
      }
      const row_set from =
          rows_of(source, next, start, pc_min(band, end - next), band * source->stride[0]);
      fresh.data = held.data + (next - held.first) * stride;
      pass_across(plan, &fresh, method->itemsize, &from, source->itemsize, left, right);
    }
    for (ready = 1; y + ready < bottom && runs[y + ready].stop <= next;)
      ready++;
    const filter_table down = table_from(&plan->tables[0], y);
    const row_set to = rows_of(plan->job->out[0], y, left, ready, 0);
    method->down(&to, &held, &down, (right - left) * plan->channels, plan->spare);
  }
}

void resize_in_bands(const pc_job *job, const pc_window *window) {
  band_plan plan;
  lay_out(&plan, job, job->scratch);
  for (int axis = 0; axis < 2; axis++)
    plan.tables[axis] = open_filter_table(job, job->packed, axis);
  const bool may_overflow = plan.method->repair && job->in[0]->dtype == plan.method->dtype;
  if (may_overflow)
    forget_overflows();
  if (((const resize_params *)job->params)->down_first)
    go_down_first(&plan, window);
  else
    for (int64_t x = window->start[1], pixels; x < window->stop[1]; x += pixels) {
      pixels = next_share(window->stop[1] - x, plan.block.made);
      go_across_first(&plan, window->start[0], window->stop[0], x, x + pixels);
    }
  if (may_overflow && has_overflowed())
    plan.method->repair(job, window, plan.tables);
}
