// Area resizing by large factors, where short weights and float32 sums would lose too much. Rows
// are summed down in float64 with whole weights, and then the one row of sums is summed across.
#include "geometry/taps.h"
#include "simd/simd.h"

PC_INLINE void add_vector(double *sums, const char *values, vf64 weight, bool real) {
  const vf64 low =
      real ? f64_from_f32_low(f32_load(values)) : f64_from_i32_low(i32_load_u8(values));
  const vf64 high =
      real ? f64_from_f32_high(f32_load(values)) : f64_from_i32_high(i32_load_u8(values));
  f64_store(sums, f64_add(f64_load(sums), f64_mul(low, weight)));
  f64_store(sums + F64_LANES, f64_add(f64_load(sums + F64_LANES), f64_mul(high, weight)));
}

PC_INLINE void add_row(double *sums, const char *row, int64_t count, double weight, bool real) {
  const int itemsize = real ? 4 : 1;
  int64_t i = 0;
  for (; i <= count - F32_LANES; i += F32_LANES)
    add_vector(sums + i, row + i * itemsize, f64_splat(weight), real);
  char spare[VECTOR_BYTES] = {0};
  memcpy(spare, row + i * itemsize, (count - i) * itemsize);
  add_vector(sums + i, spare, f64_splat(weight), real);
}

PC_INLINE void mean_rows(const pc_job *job, const pc_window *window, bool real) {
  const pc_view *source = job->in[0];
  const resized_axis vertical = axis_of(job, 0, AREA), horizontal = axis_of(job, 1, AREA);
  const int channels = pc_channels(source);
  const taps rightmost = taps_at(horizontal, window->stop[1] - 1);
  const int64_t left = taps_at(horizontal, window->start[1]).first;
  const int64_t count = (rightmost.first + rightmost.count - left) * channels;
  const double total = (double)vertical.from * horizontal.from;
  double *sums = job->scratch;
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    const taps down = taps_at(vertical, y);
    memset(sums, 0, (count + F32_LANES) * sizeof *sums);
    for (int64_t k = 0; k < down.count; k++)
      add_row(sums, (char *)pc_row(source, down.first + k) + left * pc_pixel_size(source), count,
              exact_weight(down, k), real);
    void *out = pc_row(job->out[0], y);
    for (int64_t x = window->start[1]; x < window->stop[1]; x++) {
      const taps across = taps_at(horizontal, x);
      for (int channel = 0; channel < channels; channel++) {
        const double *column = sums + (across.first - left) * channels + channel;
        double sum = 0;
        for (int64_t k = 0; k < across.count; k++)
          sum += column[k * channels] * exact_weight(across, k);
        if (real)
          ((float *)out)[x * channels + channel] = sum / total;
        else
          ((uint8_t *)out)[x * channels + channel] = sum / total + 0.5;
      }
    }
  }
}

PC_FUNCTION(resize_mean, const pc_job *job, const pc_window *window) {
  if (job->in[0]->dtype == PC_F32)
    mean_rows(job, window, true);
  else
    mean_rows(job, window, false);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = (job->in[0]->shape[1] * pc_channels(job->in[0]) + F32_LANES) * sizeof(double);
}

PC_KERNELS({"resize_mean", resize_mean, .prepare = prepare});
