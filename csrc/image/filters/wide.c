// Build: no scheduling
#include "image/filters/wide.h"

#include <float.h>

enum { CHUNK = 256 }; // pixels of a result row

typedef struct {
  const pc_job *job;
  const stencil_params *params;
  const wide_filter *filter;
  int64_t channels, step;
  double *line, *sums; // of a chunk's source columns, before and after the taps across
  float *results;
} driver;

static int64_t line_bytes(const pc_job *job) {
  const int64_t pixels = 2 * CHUNK + ((const stencil_params *)job->params)->width;
  return pc_round_up((pixels * pc_channels(job->in[0]) + F32_LANES) * sizeof(double), PC_ALIGNMENT);
}

int64_t wide_scratch(const pc_job *job) { return 3 * line_bytes(job); }

PC_INLINE void add_product(double *sums, vf64 values, double tap) {
  f64_store(sums, f64_add(f64_load(sums), f64_mul(values, f64_splat(tap))));
}

// Adds `count` pixels from (y, left) of the source to the line.
static void add_row(const driver *d, int64_t y, int64_t left, int64_t count, double tap) {
  const pc_view *image = d->job->in[0];
  const pc_border border = d->params->border;
  const int64_t channels = d->channels, width = image->shape[1], right = left + count;
  const int64_t index = pc_border_index(y, image->shape[0], border);
  const float *row = index < 0 ? NULL : pc_row(image, index), outside = d->params->border_value;
  double *line = d->line;
  for (int64_t x = left; x < right;) {
    const int64_t run = row && x >= 0 ? (pc_min(right, width) - x) & -F32_LANES : 0;
    if (run > 0) {
      for (int64_t i = x * channels; i < (x + run) * channels; i += F32_LANES, line += F32_LANES) {
        add_product(line, f64_from_f32_low(f32_load(row + i)), tap);
        add_product(line + F64_LANES, f64_from_f32_high(f32_load(row + i)), tap);
      }
      x += run;
    } else {
      const int64_t column = row ? pc_border_index(x, width, border) : -1;
      for (int64_t c = 0; c < channels; c++)
        *line++ += (column < 0 ? outside : row[column * channels + c]) * tap;
      x++;
    }
  }
}

static void add_line(const driver *d, int64_t column, int64_t count, double tap) {
  const double *line = d->line + column * d->channels;
  double *sums = d->sums;
  for (int64_t i = 0; i < count && tap != 0; i += F64_LANES)
    add_product(sums + i, f64_load(line + i), tap);
}

// Leaves the sums of `pixels` results from (y, x) on, side by side.
static void sum_chunk(const driver *d, int output, int64_t y, int64_t x, int64_t pixels) {
  const wide_filter *by = d->filter;
  const int64_t height = d->params->height, width = d->params->width, channels = d->channels;
  const int64_t top = y * d->step - height / 2, left = x * d->step - width / 2;
  const int64_t centres = (pixels - 1) * d->step + 1, columns = centres + width - 1;
  const int64_t bytes = (columns * channels + F32_LANES) * sizeof(double);
  memset(d->sums, 0, bytes);
  if (by->along) {
    memset(d->line, 0, bytes);
    for (int64_t i = 0; i < height; i++) {
      const double tap = by->along(d->job, output, 0, i);
      if (tap != 0)
        add_row(d, top + i, left, columns, tap);
    }
    for (int64_t k = 0; k < width; k++)
      add_line(d, k, centres * channels, by->along(d->job, output, 1, k));
  } else {
    for (int64_t i = 0; i < height; i++) {
      memset(d->line, 0, bytes);
      add_row(d, top + i, left, columns, 1);
      for (int64_t k = 0; k < width; k++)
        add_line(d, k, centres * channels, by->at(by->context, i, k));
    }
  }
  for (int64_t i = 1; i < pixels && by->halves; i++)
    for (int64_t c = 0; c < channels; c++)
      d->sums[i * channels + c] = d->sums[2 * i * channels + c];
}

// Rounded taps may add up to a little over 1, which must not make a mean infinite.
PC_INLINE vf64 finished(const driver *d, const double *sums) {
  const double slack = 1 + d->params->height * d->params->width * (double)FLT_EPSILON;
  const vf64 value =
      d->filter->along ? f64_load(sums) : f64_div(f64_load(sums), f64_splat(d->filter->divisor));
  const vf64 clamped = f64_min(f64_max(value, f64_splat(-FLT_MAX)), f64_splat(FLT_MAX));
  return f64_select(f64_ge(f64_splat(FLT_MAX * slack), f64_abs(value)), clamped, value);
}

PC_INLINE vint is_finite(vf32 values) { return f32_ge(f32_splat(FLT_MAX), f32_abs(values)); }

static void make_chunk(const driver *d, int output, int64_t y, int64_t x, int64_t pixels,
                       bool repairs) {
  float *out = (float *)pc_row(d->job->out[output], y) + x * d->channels, *results = d->results;
  const int64_t count = pixels * d->channels;
  if (repairs) {
    memcpy(results, out, count * sizeof *out);
    v_store(results + count, v_zero());
    vint finite = i32_splat(-1);
    for (int64_t i = 0; i < count; i += F32_LANES)
      finite = v_and(finite, is_finite(f32_load(results + i)));
    if (!v_any(v_not(finite)))
      return;
  }
  sum_chunk(d, output, y, x, pixels);
  for (int64_t i = 0; i < count; i += F32_LANES) {
    vf32 made = f32_from_f64(finished(d, d->sums + i), finished(d, d->sums + i + F64_LANES));
    if (repairs) { // a NaN keeps its bits, as it does in a window where nothing overflows
      const vf32 before = f32_load(results + i);
      made = f32_select(v_clear(f32_eq(made, made), is_finite(before)), made, before);
    }
    f32_store(results + i, made);
  }
  memcpy(out, results, count * sizeof *out);
}

static void make_window(const pc_job *job, const pc_window *window, const wide_filter *filter,
                        bool repairs) {
  char *scratch = job->scratch;
  driver d = {job, job->params, filter, pc_channels(job->in[0]), filter->halves ? 2 : 1};
  d.line = take_scratch(&scratch, line_bytes(job));
  d.sums = take_scratch(&scratch, line_bytes(job));
  d.results = take_scratch(&scratch, line_bytes(job));
  for (int64_t y = window->start[0]; y < window->stop[0]; y++)
    for (int64_t x = window->start[1]; x < window->stop[1]; x += CHUNK)
      for (int output = 0; output < job->outputs; output++)
        make_chunk(&d, output, y, x, pc_min(CHUNK, window->stop[1] - x), repairs);
}

void wide_repair(const pc_job *job, const pc_window *window, const wide_filter *filter) {
  make_window(job, window, filter, true);
}

void wide_apply(const pc_job *job, const pc_window *window, const wide_filter *filter) {
  make_window(job, window, filter, false);
}
