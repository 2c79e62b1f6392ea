// The filters, and their tables. _backends/opencl/families/geometry/taps.py takes the same steps,
// so that a device gets the same weights to the last bit.
//
// Build: 32-byte vectors
#include <math.h>

#include "image/resize/bands.h"
#include "simd/simd.h"

enum { MOST_WEIGHT_BITS = 18, SINE_TERMS = 10 };

// sin(pi x), for x from 0 to 1/2. The C library's would differ between machines.
PC_INLINE vf64 sine_of_turn(vf64 x) {
  const vf64 angle = f64_mul(x, f64_splat(M_PI)), square = f64_mul(angle, angle);
  vf64 sum = f64_splat(1);
  for (int k = SINE_TERMS; k > 0; k--)
    sum =
        f64_sub(f64_splat(1), f64_mul(f64_mul(square, f64_splat(1. / (2 * k * (2 * k + 1)))), sum));
  return f64_mul(angle, sum);
}

// sin(pi x) sin(pi x / 3) / x^2, in which the first sine is that of a triple angle.
PC_INLINE vf64 lanczos(vf64 x) {
  const vf64 third = f64_div(x, f64_splat(3));
  const vf64 sine = sine_of_turn(f64_min(third, f64_sub(f64_splat(1), third)));
  const vf64 square = f64_mul(sine, sine);
  const vf64 product = f64_mul(square, f64_sub(f64_splat(3), f64_mul(f64_splat(4), square)));
  return f64_div(product, f64_mul(x, x));
}

PC_INLINE vf64 cubic(vf64 x, double a, double b, double c, double d) {
  const vf64 inner = f64_add(f64_mul(f64_splat(a), x), f64_splat(b));
  return f64_add(f64_mul(f64_add(f64_mul(inner, x), f64_splat(c)), x), f64_splat(d));
}

// At a distance within the filter's radius, and up to a constant factor.
PC_INLINE vf64 filter(interpolation kind, vf64 x) {
  if (kind == BILINEAR)
    return f64_sub(f64_splat(1), x);
  if (kind == BICUBIC)
    return f64_select(f64_gt(f64_splat(1), x), cubic(x, 1.5, -2.5, 0, 1),
                      cubic(x, -0.5, 2.5, -4, 2));
  return lanczos(f64_max(x, f64_splat(0x1p-40)));
}

// Distances are counted in units of 1 / (2 m) source pixels, which makes them whole.
static tap_run weigh_by_filter(resized_axis axis, bool antialias, int64_t i, double *weights) {
  const int64_t n = axis.from, m = axis.to, unit = 2 * (antialias ? pc_max(n, m) : m);
  const int64_t radius = unit * (axis.kind == BILINEAR ? 1 : axis.kind == BICUBIC ? 2 : 3);
  const int64_t centre = (2 * (axis.result_start + i) + 1) * n - m;
  int64_t start = centre < radius ? 0 : (centre - radius) / (2 * m) + 1;
  int64_t stop = pc_min(pc_divide_up(centre + radius, 2 * m), n);
  if (n == m)
    start = centre / (2 * m), stop = start + 1;
  const bool is_on_pixel = unit == 2 * m && centre % unit == 0;
  const int64_t first = is_on_pixel ? centre / unit : start, count = is_on_pixel ? 1 : stop - start;
  static const double LANES[] = {0, 1, 2, 3};
  const vf64 steps = f64_mul(f64_load(LANES), f64_splat(2 * m));
  for (int64_t k = 0; k < count; k += F64_LANES) {
    const vf64 distance = f64_abs(f64_add(steps, f64_splat(2 * m * (first + k) - centre)));
    f64_store(weights + k, filter(axis.kind, f64_div(distance, f64_splat(unit))));
  }
  const int64_t origin = axis.source_start;
  return (tap_run){first - origin, count, start - origin, stop - origin};
}

static tap_run weigh_by_overlap(resized_axis axis, int64_t i, double *weights) {
  const taps found = taps_at(axis, i);
  for (int64_t k = 0; k < found.count; k++)
    weights[k] = exact_weight(found, k);
  return (tap_run){found.first, found.count, found.first, found.first + found.count};
}

// Makes them add up to 1. Fixed ones do so exactly, since their running sums are rounded.
static void store_weights(void *to, pc_dtype dtype, int bits, const double *weights, int count) {
  enum { POSITIVE = 1 << 20 }; // so that a conversion rounds down
  double total = 0, running = 0;
  for (int k = 0; k < count; k++)
    total += weights[k];
  const double scale = (1 << bits) / total;
  for (int k = 0, before = POSITIVE; k < count; k++)
    if (dtype == PC_I16) {
      const int after = (running += weights[k]) * scale + (POSITIVE + 0.5);
      ((int16_t *)to)[k] = after - before, before = after;
    } else if (dtype == PC_F32) {
      ((float *)to)[k] = weights[k] / total;
    } else {
      ((double *)to)[k] = weights[k] / total;
    }
}

static int64_t weights_stride(const pc_job *job, int axis) {
  const int64_t most = ((const resize_params *)job->params)->taps[axis];
  return pc_round_up(most, 2) * ((const band_method *)job->variant)->itemsize;
}

static int64_t table_size(const pc_job *job, int axis) {
  return pc_round_up(job->out[0]->shape[axis] * (sizeof(tap_run) + weights_stride(job, axis)), 16);
}

// Both tables, and then room for the weights of one pixel.
int64_t filter_tables_size(const pc_job *job) {
  const int64_t *most = ((const resize_params *)job->params)->taps;
  return table_size(job, 0) + table_size(job, 1) +
         (pc_max(most[0], most[1]) + F64_LANES) * sizeof(double);
}

// The weights of a widened filter are smaller, which leaves room for more bits.
filter_table open_filter_table(const pc_job *job, const void *packed, int axis) {
  const resize_params *params = job->params;
  const tap_run *runs = (const void *)((const char *)packed + (axis ? table_size(job, 0) : 0));
  int bits = WEIGHT_BITS;
  while (params->antialias && bits < MOST_WEIGHT_BITS &&
         params->result_size[axis] << (bits + 1 - WEIGHT_BITS) <= params->source_size[axis])
    bits++;
  return (filter_table){runs, (const char *)(runs + job->out[0]->shape[axis]),
                        weights_stride(job, axis), bits};
}

void pack_filter_tables(const pc_job *job, void *packed) {
  const bool antialias = ((const resize_params *)job->params)->antialias;
  const pc_dtype dtype = ((const band_method *)job->variant)->dtype;
  const int64_t bytes = table_size(job, 0) + table_size(job, 1);
  double *weights = (double *)((char *)packed + bytes);
  memset(packed, 0, bytes);
  for (int side = 0; side < 2 && pc_size(job->out[0]); side++) {
    const resized_axis axis = axis_of(job, side);
    const filter_table table = open_filter_table(job, packed, side);
    for (int64_t i = 0; i < job->out[0]->shape[side]; i++) {
      const tap_run run = axis.kind == AREA ? weigh_by_overlap(axis, i, weights)
                                            : weigh_by_filter(axis, antialias, i, weights);
      ((tap_run *)table.runs)[i] = run;
      store_weights((char *)table.weights + i * table.stride, dtype, table.bits, weights,
                    run.count);
    }
  }
}
