// Build: no scheduling
#include "image/filters/wide.h"

#include <float.h>

#include "image/filters/patches.h"

enum { CHUNK = 256 }; // pixels of a result row

typedef struct {
  const pc_job *job;
  const stencil_params *params;
  const wide_filter *filter;
  int64_t channels, step;
  double *line, *sums; // of a chunk's source columns, before and after the taps across
  char *results;
  bool has_doubles;
} driver;

static int64_t line_bytes(const pc_job *job) {
  const int64_t pixels =
      2 * pc_min(CHUNK, job->out[0]->shape[1]) + ((const stencil_params *)job->params)->width;
  return pc_round_up((pixels * pc_channels(job->in[0]) + F32_LANES) * sizeof(double), PC_ALIGNMENT);
}

int64_t wide_scratch(const pc_job *job) { return 3 * line_bytes(job); }

PC_INLINE void add_product(double *sums, vf64 values, double tap) {
  f64_store(sums, f64_add(f64_load(sums), f64_mul(values, f64_splat(tap))));
}

static const double SHRINK = 0x1p-64; // of float64 pixels

PC_INLINE double element(const driver *d, const char *row, int64_t i) {
  return d->has_doubles ? ((const double *)row)[i] * SHRINK : ((const float *)row)[i];
}

// Adds F32_LANES elements.
PC_INLINE void add_elements(const driver *d, double *line, const char *row, int64_t i, double tap) {
  if (d->has_doubles) {
    for (int k = 0; k < F32_LANES; k += F64_LANES)
      add_product(line + k, f64_mul(f64_load(row + 8 * (i + k)), f64_splat(SHRINK)), tap);
  } else {
    add_product(line, f64_from_f32_low(f32_load(row + 4 * i)), tap);
    add_product(line + F64_LANES, f64_from_f32_high(f32_load(row + 4 * i)), tap);
  }
}

// Adds `count` pixels from (y, left) of the source to the line.
static void add_row(const driver *d, int64_t y, int64_t left, int64_t count, double tap) {
  const pc_view *image = d->job->in[0];
  const pc_border border = d->params->border;
  const int64_t channels = d->channels, width = image->shape[1], right = left + count;
  const int64_t index = pc_border_index(y, image->shape[0], border);
  const char *row = index < 0 ? NULL : pc_row(image, index);
  double *line = d->line;
  for (int64_t x = left; x < right;) {
    const int64_t run = row && x >= 0 ? (pc_min(right, width) - x) & -F32_LANES : 0;
    if (run > 0) {
      for (int64_t i = x * channels; i < (x + run) * channels; i += F32_LANES, line += F32_LANES)
        add_elements(d, line, row, i, tap);
      x += run;
    } else {
      const int64_t column = row ? pc_border_index(x, width, border) : -1;
      const char *pixel = column < 0 ? border_pixel(d->job) : row + column * pc_pixel_size(image);
      for (int64_t c = 0; c < channels; c++)
        *line++ += element(d, pixel, c) * tap;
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
  const double largest = d->has_doubles ? DBL_MAX * SHRINK : FLT_MAX;
  const double epsilon = d->has_doubles ? DBL_EPSILON : FLT_EPSILON;
  const double slack = 1 + d->params->height * d->params->width * epsilon;
  const vf64 value =
      d->filter->along ? f64_load(sums) : f64_div(f64_load(sums), f64_splat(d->filter->divisor));
  const vf64 clamped = f64_min(f64_max(value, f64_splat(-largest)), f64_splat(largest));
  return f64_select(f64_ge(f64_splat(largest * slack), f64_abs(value)), clamped, value);
}

PC_INLINE vint is_finite(const driver *d, vint bits) {
  return d->has_doubles ? f64_ge(f64_splat(DBL_MAX), f64_abs(f64_from_bits(bits)))
                        : f32_ge(f32_splat(FLT_MAX), f32_abs(f32_from_bits(bits)));
}

PC_INLINE vint is_number(const driver *d, vint bits) {
  return d->has_doubles ? f64_eq(f64_from_bits(bits), f64_from_bits(bits))
                        : f32_eq(f32_from_bits(bits), f32_from_bits(bits));
}

// The vector of results that starts `at` bytes into the chunk.
PC_INLINE vint results_at(const driver *d, int64_t at) {
  if (d->has_doubles)
    return f64_bits(f64_mul(finished(d, d->sums + at / 8), f64_splat(1 / SHRINK)));
  return f32_bits(
      f32_from_f64(finished(d, d->sums + at / 4), finished(d, d->sums + at / 4 + F64_LANES)));
}

static void make_chunk(const driver *d, int output, int64_t y, int64_t x, int64_t pixels,
                       bool repairs) {
  const int64_t pixel = pc_pixel_size(d->job->out[output]), bytes = pixels * pixel;
  char *out = (char *)pc_row(d->job->out[output], y) + x * pixel, *results = d->results;
  if (repairs) {
    memcpy(results, out, bytes);
    v_store(results + bytes, v_zero());
    vint finite = i32_splat(-1);
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES)
      finite = v_and(finite, is_finite(d, v_load(results + at)));
    if (!v_any(v_not(finite)))
      return;
  }
  sum_chunk(d, output, y, x, pixels);
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
    vint made = results_at(d, at);
    if (repairs) { // a NaN keeps its bits, as it does in a window where nothing overflows
      const vint before = v_load(results + at);
      made = v_select(v_clear(is_number(d, made), is_finite(d, before)), made, before);
    }
    v_store(results + at, made);
  }
  memcpy(out, results, bytes);
}

static void make_window(const pc_job *job, const pc_window *window, const wide_filter *filter,
                        bool repairs) {
  char *scratch = job->scratch;
  driver d = {job, job->params, filter, pc_channels(job->in[0]), filter->halves ? 2 : 1};
  d.has_doubles = job->in[0]->dtype == PC_F64;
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
