// Area resizing by large factors, where short weights and float32 sums would lose too much. Rows
// are summed down in float64 with whole weights, and then the one row of sums is summed across.
#include "image/resize/taps.h"
#include "simd/simd.h"

enum { ROWS_AT_ONCE = 16 }; // more would be too many streams for the prefetchers

PC_INLINE void add_halves(double *sums, vf64 low, vf64 high, vf64 weight) {
  f64_store(sums, f64_add(f64_load(sums), f64_mul(low, weight)));
  f64_store(sums + F64_LANES, f64_add(f64_load(sums + F64_LANES), f64_mul(high, weight)));
}

PC_INLINE void add_vector(double *sums, const char *values, vf64 weight, bool real) {
  const vf64 low =
      real ? f64_from_f32_low(f32_load(values)) : f64_from_i32_low(i32_load_u8(values));
  const vf64 high =
      real ? f64_from_f32_high(f32_load(values)) : f64_from_i32_high(i32_load_u8(values));
  add_halves(sums, low, high, weight);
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

// Adds uint8 rows of one weight, which are first summed as integers. Returns how many values of
// each it took.
PC_INLINE int64_t add_rows_u8(double *sums, const char *row, int64_t stride, int64_t rows,
                              int64_t count, double weight) {
  int64_t i = 0;
  for (; i <= count - U8_LANES; i += U8_LANES) {
    vint halves[2] = {v_zero(), v_zero()};
    for (int64_t k = 0; k < rows; k++)
      for (int half = 0; half < 2; half++)
        halves[half] = i16_add(halves[half], i16_load_u8(row + k * stride + i + half * I16_LANES));
    for (int quarter = 0; quarter < 4; quarter++) {
      const vint half = v_spread(halves[quarter / 2]);
      const vint whole = quarter % 2 ? u16_widen1(half) : u16_widen0(half);
      add_halves(sums + i + quarter * I32_LANES, f64_from_i32_low(whole), f64_from_i32_high(whole),
                 f64_splat(weight));
    }
  }
  return i;
}

PC_INLINE void sum_down(double *sums, const char *first, int64_t stride, taps down, int64_t count,
                        bool real) {
  memset(sums, 0, (count + F32_LANES) * sizeof *sums);
  for (int64_t k = 0, rows; k < down.count; k += rows) {
    const int64_t weight = exact_weight(down, k);
    for (rows = 1; !real && rows < ROWS_AT_ONCE && exact_weight(down, k + rows) == weight;)
      rows++;
    const int64_t done =
        real ? 0 : add_rows_u8(sums, first + k * stride, stride, rows, count, weight);
    for (int64_t row = k; row < k + rows && done < count; row++)
      add_row(sums + done, first + row * stride + done, count - done, weight, real);
  }
}

PC_INLINE void mean_rows(const pc_job *job, const pc_window *window, bool real) {
  const pc_view *source = job->in[0];
  const resized_axis vertical = axis_of(job, 0), horizontal = axis_of(job, 1);
  const int channels = pc_channels(source);
  const taps rightmost = taps_at(horizontal, window->stop[1] - 1);
  const int64_t left = taps_at(horizontal, window->start[1]).first;
  const int64_t count = (rightmost.first + rightmost.count - left) * channels;
  const double total = (double)vertical.from * horizontal.from;
  double *sums = job->scratch;
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    const taps down = taps_at(vertical, y);
    sum_down(sums, (char *)pc_row(source, down.first) + left * pc_pixel_size(source),
             source->stride[0], down, count, real);
    void *out = pc_row(job->out[0], y);
    for (int64_t x = window->start[1]; x < window->stop[1]; x++) {
      const taps across = taps_at(horizontal, x);
      for (int channel = 0; channel < channels; channel++) {
        const double *column = sums + (across.first - left) * channels + channel;
        const int64_t last = across.count - 1;
        double body = 0;
        for (int64_t k = 1; k < last; k++)
          body += column[k * channels];
        double sum = column[0] * exact_weight(across, 0) + body * across.body;
        if (last)
          sum += column[last * channels] * exact_weight(across, last);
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

PC_KERNELS({"resize_mean", resize_mean, NULL, resize_fields, sizeof(resize_params), prepare});
