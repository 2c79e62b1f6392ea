// The arithmetic of bands.h in floats. Only images of that type may go across first. Products and
// sums are rounded apart and in the order of the taps, so integer images get the same bytes
// everywhere.
//
// Build: 32-byte vectors
#include "simd/real.h"

#include <float.h>
#include <math.h>

#include "image/geometry/blocks.h"
#include "image/pixel_types.h"
#include "image/resize/bands.h"
#include "simd/real_lanes.h"

enum { AT_ONCE = 4, STEP = AT_ONCE * REAL_LANES };

PC_INLINE vreal load_values(const char *row, int64_t at, pc_dtype dtype) {
#if !defined(PC_FLOAT64)
  if (dtype != PC_REAL)
    return f32_from_i32(dtype == PC_U16 ? i32_load_u16(row + 2 * at) : i32_load_i16(row + 2 * at));
#endif
  (void)dtype;
  return REAL(load)((const real *)row + at);
}

PC_INLINE void prefetch_step(const char *values, int64_t ahead, int itemsize) {
  for (int line = 0; line < STEP * itemsize; line += PC_ALIGNMENT)
    prefetch(values, ahead + line);
}

// For at least STEP values. The last step does some of them again.
PC_INLINE void sum_rows(real *to, row_set from, int64_t values, const real *weights,
                        pc_dtype dtype) {
  const int itemsize = dtype == PC_REAL ? sizeof(real) : 2;
  FOR_EACH_STEP(at, values - STEP, STEP) {
    const char *row = from.data;
    prefetch_step(row + at * itemsize, from.ahead, itemsize);
    prefetch_step((char *)(to + at), BYTES_AHEAD, sizeof(real));
    vreal sums[AT_ONCE];
    for (int k = 0; k < AT_ONCE; k++)
      sums[k] = REAL(mul)(load_values(row, at + k * REAL_LANES, dtype), REAL(splat)(weights[0]));
    for (int64_t tap = 1; tap < from.count; tap++) {
      row += from.stride;
      prefetch_step(row + at * itemsize, from.ahead, itemsize);
      for (int k = 0; k < AT_ONCE; k++)
        sums[k] = REAL(add)(sums[k], REAL(mul)(load_values(row, at + k * REAL_LANES, dtype),
                                               REAL(splat)(weights[tap])));
    }
    for (int k = 0; k < AT_ONCE; k++)
      REAL(store)(to + at + k * REAL_LANES, sums[k]);
  }
}

static void sum_converted_rows(real *to, row_set from, int64_t values, const real *weights,
                               real *spare) {
  REAL(store)(spare + values, VZERO);
  for (int64_t tap = 0; tap < from.count; tap++) {
    convert_pixels(spare, PC_REAL, from.data + tap * from.stride, from.dtype, values);
    const vreal weight = REAL(splat)(weights[tap]);
    for (int64_t at = 0; at < values; at += REAL_LANES) {
      const vreal term = REAL(mul)(REAL(load)(spare + at), weight);
      REAL(store)(to + at, tap ? REAL(add)(REAL(load)(to + at), term) : term);
    }
  }
}

static void sum_short_rows(real *to, row_set from, int64_t values, const real *weights) {
  real sums[STEP], spare[STEP + REAL_LANES];
  sum_converted_rows(sums, from, values, weights, spare);
  copy_short(to, sums, values * sizeof(real));
}

PC_FUNCTION(resize_down, const row_set *to, const row_set *from, const filter_table *table,
            int64_t values, char *spare) {
  const bool widens = PC_REAL == PC_F32 && values >= STEP;
  row_set own = *from;
  for (int64_t y = 0; y < to->count; y++) {
    real *made = (real *)(to->data + y * to->stride);
    const real *weights = (const real *)(table->weights + y * table->stride);
    own.data = from->data + (table->runs[y].first - own.first) * own.stride;
    own.count = table->runs[y].count;
    if (own.dtype == PC_REAL && values >= STEP)
      sum_rows(made, own, values, weights, PC_REAL);
    else if (own.dtype == PC_U16 && widens)
      sum_rows(made, own, values, weights, PC_U16);
    else if (own.dtype == PC_I16 && widens)
      sum_rows(made, own, values, weights, PC_I16);
    else if (values >= STEP)
      sum_converted_rows(made, own, values, weights, (real *)spare);
    else
      sum_short_rows(made, own, values, weights);
  }
}

// Takes `group` channels at a time.
PC_INLINE void sum_columns(const band_tile *tile, int64_t channels, int group) {
  const tap_run *run = tile->table.runs, *end = run + tile->pixels;
  const real *weights = (const real *)tile->table.weights;
  const int64_t most = tile->table.stride / sizeof(real), start = run->start;
  const vreal *columns = (const vreal *)tile->columns;
  for (vreal *made = (vreal *)tile->sums; run < end; run++, weights += most)
    for (int64_t channel = 0, count = run->count; channel < channels; channel += group) {
      const vreal *column = columns + (run->first - start) * channels + channel;
      vreal sums[4];
      for (int k = 0; k < group; k++)
        sums[k] = REAL(mul)(column[k], REAL(splat)(weights[0]));
      for (int64_t tap = 1; tap < count; tap++) {
        column += channels;
        for (int k = 0; k < group; k++)
          sums[k] = REAL(add)(sums[k], REAL(mul)(column[k], REAL(splat)(weights[tap])));
      }
      for (int k = 0; k < group; k++)
        *made++ = sums[k];
    }
}

PC_FUNCTION(resize_across, const row_set *target, const row_set *source, const band_tile *tile) {
  const row_set to = *target, from = *source;
  vreal square[REAL_LANES], *columns = (vreal *)tile->columns;
  FOR_EACH_STEP(at, tile->values - REAL_LANES, REAL_LANES) {
    for (int k = 0; k < REAL_LANES && from.ahead; k += 2)
      prefetch(from.data, at * sizeof(real) + from.ahead + (k + at / REAL_LANES % 2) * from.stride);
    load_transposed(square, (const real *)from.data + at, from.stride / (int64_t)sizeof(real));
    for (int k = 0; k < REAL_LANES; k++)
      columns[at + k] = square[k];
  }
  if (tile->channels == 3)
    sum_columns(tile, 3, 3);
  else if (tile->channels == 1)
    sum_columns(tile, 1, 1);
  else if (tile->channels % 4 == 0)
    sum_columns(tile, tile->channels, 4);
  else
    sum_columns(tile, tile->channels, 1);
  const real *sums = (const real *)tile->sums;
  FOR_EACH_STEP(at, tile->pixels * tile->channels - REAL_LANES, REAL_LANES) {
    for (int k = 0; k < REAL_LANES; k += 2)
      prefetch(to.data, at * sizeof(real) + to.ahead + (k + at / REAL_LANES % 2) * to.stride);
    load_transposed(square, sums + at * REAL_LANES, REAL_LANES);
    for (int k = 0; k < REAL_LANES; k++)
      REAL(store)((real *)(to.data + k * to.stride) + at, square[k]);
  }
}

// Sums quarters. Rounded weights may add up to a little over 1, which must not make a mean
// infinite.
static real without_overflow(const pc_view *source, const filter_table *tables, int64_t y,
                             int64_t x, int channel) {
  const tap_run down = tables[0].runs[y], across = tables[1].runs[x];
  const real *by_row = (const real *)(tables[0].weights + y * tables[0].stride);
  const real *by_column = (const real *)(tables[1].weights + x * tables[1].stride);
  const int64_t channels = pc_channels(source);
  double sum = 0;
  for (int64_t j = 0; j < down.count; j++) {
    const real *row = (const real *)pc_row(source, down.first + j) + across.first * channels;
    double line = 0;
    for (int64_t i = 0; i < across.count; i++)
      line += row[i * channels + channel] * 0.25 * by_column[i];
    sum += line * by_row[j];
  }
  const double largest = (PC_REAL == PC_F32 ? FLT_MAX : DBL_MAX) / 4;
  const double slack =
      (down.count + across.count) * (PC_REAL == PC_F32 ? FLT_EPSILON : DBL_EPSILON);
  return 4 * (fabs(sum) <= largest * (1 + slack) ? fmin(fmax(sum, -largest), largest) : sum);
}

static void repair(const pc_job *job, const pc_window *window, const filter_table *tables) {
  const int channels = pc_channels(job->in[0]);
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    real *out = (real *)pc_row(job->out[0], y) + window->start[1] * channels;
    for (int64_t x = window->start[1]; x < window->stop[1]; x++)
      for (int channel = 0; channel < channels; channel++, out++)
        if (!isfinite(*out)) {
          const real again = without_overflow(job->in[0], tables, y, x, channel);
          *out = isnan(again) ? *out : again;
        }
  }
}

static const band_method FLOATS = {PC_REAL,     sizeof(real),  PC_REAL, REAL_LANES,
                                   resize_down, resize_across, repair};

PC_KERNELS(BAND_KERNEL("resize_filtered" PC_STRING(PC_TYPE), &FLOATS));
