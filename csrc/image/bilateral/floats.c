// bilateral_filter for any pixel type, channels and window. A neighbour whose channels differ by s
// in all, at a distance of r, weighs 2^-((s scale)² + r² falloff).
//
// No product is fused for integer pixels, which must get the same bytes on every ISA.
//
// Build: no scheduling
#include "image/bilateral/window.h"
#include "image/pixel_types.h"
#include "math/exponentials.h"
#include "simd/real.h"

enum {
  TILE = 288,
  TOGETHER = 6, // vectors, whose long chains hide each other's waits
  STEP = TOGETHER * REAL_LANES,
  HEADROOM = 16, // weights are 2^16 times too small, so that no sum overflows
  NEGLIGIBLE = BY_WIDTH(64, 128),
};

#define LEAST_WEIGHT BY_WIDTH(0x1p-80f, 0x1p-144) // 2^-(NEGLIGIBLE + HEADROOM)

typedef struct {
  int64_t radius;
  double scale, falloff;
} bilateral_params;

static const pc_field FIELDS[] = {PC_FIELD(bilateral_params, radius),
                                  PC_VARYING_FIELD(bilateral_params, scale),
                                  PC_VARYING_FIELD(bilateral_params, falloff),
                                  {0}};

typedef struct {
  int radius;
  real scale, falloff;
  int64_t channels, plane; // the length of a plane, which is one channel of one row
  real **rows;             // from the top
  int *reaches;            // of the window, in each of them
  real *means, *widened;   // planar, and interleaved
  char *gathered;
  reals *sums; // unless they are held in registers
} tile;

PC_INLINE reals load(const real *p) { return to_reals(REAL(load)(p)); }

PC_INLINE reals product_plus(bool is_float, reals a, reals b, reals c) {
  return is_float ? multiply_add(a, b, c) : a * b + c;
}

// Turns each z, from 0 to NEGLIGIBLE, into 2^-(z + HEADROOM).
PC_INLINE void to_weights(bool is_float, reals *z) {
  const real rounder = ROUNDER + (EXPONENT_BIAS - HEADROOM);
  reals biased[TOGETHER], rest[TOGETHER];
  UNROLLED (k, TOGETHER)
    biased[k] = rounder - z[k];
  UNROLLED (k, TOGETHER)
    rest[k] = (rounder - biased[k]) - z[k];
#ifdef PC_FLOAT64
  (void)is_float;
  UNROLLED (k, TOGETHER)
    z[k] = exp_of_rest(rest[k] * LN2);
#else
  static const real series[] = {0.009671552f, 0.05550734f, 0.24022241f, 0.693147f, 1};
  UNROLLED (k, TOGETHER)
    z[k] = all(0.0013264673f);
#pragma GCC unroll 8
  for (int term = 0; term < COUNT_OF(series); term++)
    UNROLLED (k, TOGETHER)
      z[k] = product_plus(is_float, z[k], rest[k], all(series[term]));
#endif
  UNROLLED (k, TOGETHER)
    z[k] *= (reals)((words)biased[k] << FRACTION_BITS);
}

// Summing differences keeps a flat image as it is. A float that is not finite is left out.
PC_INLINE void average(bool is_float, int64_t channels, reals *restrict sums, const tile *t,
                       int x) {
  const int radius = t->radius;
  const int64_t plane = t->plane;
  const real *centre = t->rows[radius] + radius + x;
  reals totals[TOGETHER];
  UNROLLED (k, TOGETHER)
    totals[k] = all((real)1 / (1 << HEADROOM));
  UNROLLED (k, TOGETHER)
    for (int64_t c = 0; c < channels; c++)
      sums[c * TOGETHER + k] = all(0);
#define CHANGE(c, k)                                                                               \
  (load(other + (c) * plane + (k) * REAL_LANES) - load(centre + (c) * plane + (k) * REAL_LANES))
  for (int dy = -radius; dy <= radius; dy++)
    for (int reach = t->reaches[radius + dy], dx = -reach; dx <= reach; dx++) {
      if (!dx && !dy)
        continue;
      const real *other = t->rows[radius + dy] + radius + x + dx;
      const reals far = all((real)(dx * dx + dy * dy) * t->falloff);
      reals z[TOGETHER];
      UNROLLED (k, TOGETHER) {
        z[k] = channels > 1 ? magnitude_of(CHANGE(0, k)) : CHANGE(0, k);
        for (int64_t c = 1; c < channels; c++)
          z[k] += magnitude_of(CHANGE(c, k));
        z[k] *= t->scale;
      }
      UNROLLED (k, TOGETHER)
        z[k] = product_plus(is_float, z[k], z[k], far);
      UNROLLED (k, TOGETHER)
        z[k] = no_more(z[k], NEGLIGIBLE);
      to_weights(is_float, z);
      UNROLLED (k, TOGETHER) {
        const words counts = is_float ? (words)(z[k] > LEAST_WEIGHT) : ~(words){0};
        const reals weight = only_where(counts, z[k]);
        totals[k] += weight;
        for (int64_t c = 0; c < channels; c++)
          sums[c * TOGETHER + k] = product_plus(is_float, weight, only_where(counts, CHANGE(c, k)),
                                                sums[c * TOGETHER + k]);
      }
    }
#undef CHANGE
  UNROLLED (k, TOGETHER)
    for (int64_t c = 0, at = k * REAL_LANES; c < channels; c++, at += plane)
      REAL(store)(t->means + x + at,
                  to_vreal(load(centre + at) + sums[c * TOGETHER + k] * (1 / totals[k])));
}

PC_INLINE void average_row(bool is_float, const tile *t, int count) {
  reals held[3 * TOGETHER];
  for (int x = 0; x < count; x += STEP)
    if (t->channels == 1)
      average(is_float, 1, held, t, x);
    else if (t->channels == 3)
      average(is_float, 3, held, t, x);
    else
      average(is_float, t->channels, t->sums, t, x);
}

PC_FUNCTION(bilateral_means, const tile *t, int count, bool is_float) {
  if (is_float || PC_REAL == PC_F64)
    average_row(true, t, count);
  else
    average_row(false, t, count);
}

static void push_row(tile *t, const pc_view *in, int64_t y, int64_t left, int count) {
  const int radius = t->radius, length = count + 2 * radius;
  real *const oldest = t->rows[0];
  memmove(t->rows, t->rows + 1, 2 * radius * sizeof *t->rows);
  t->rows[2 * radius] = oldest;
  gather_row(t->gathered, in, y, left - radius, left - radius + length);
  convert_pixels(t->channels > 1 ? t->widened : oldest, PC_REAL, t->gathered, in->dtype,
                 length * t->channels);
  for (int64_t c = 0; c < t->channels; c++) {
    for (int x = 0; x < length && t->channels > 1; x++)
      oldest[c * t->plane + x] = t->widened[x * t->channels + c];
    // What the scratch held before might be subnormal, and slow.
    memset(oldest + c * t->plane + length, 0, STEP * sizeof(real));
  }
}

static void write_row(const tile *t, const pc_view *out, int64_t y, int64_t left, int count) {
  for (int64_t c = 0; c < t->channels && t->channels > 1; c++)
    for (int x = 0; x < count; x++)
      t->widened[x * t->channels + c] = t->means[c * t->plane + x];
  convert_pixels((char *)pc_row(out, y) + left * pc_pixel_size(out), out->dtype,
                 t->channels > 1 ? t->widened : t->means, PC_REAL, count * t->channels);
}

static int64_t plane_length(const pc_job *job, int64_t radius) {
  return pc_round_up(pc_min(TILE, job->in[0]->shape[1]) + 2 * radius + STEP, REAL_LANES);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t radius = ((const bilateral_params *)job->params)->radius, side = 2 * radius + 1;
  const int64_t row = pc_channels(job->in[0]) * plane_length(job, radius) * sizeof(real);
  needs->scratch = (side + 4) * row + side * (sizeof(real *) + sizeof(int));
}

static tile lay_out(const pc_job *job) {
  const bilateral_params *params = job->params;
  tile t = {params->radius, params->scale, params->falloff, .channels = pc_channels(job->in[0]),
            .plane = plane_length(job, params->radius)};
  const int64_t row = t.channels * t.plane, side = 2 * t.radius + 1;
  t.means = job->scratch;
  t.widened = t.means + row;
  t.gathered = (char *)(t.means + 2 * row);
  t.sums = (reals *)(t.means + 3 * row);
  t.rows = (real **)(t.means + (side + 4) * row);
  t.reaches = (int *)(t.rows + side);
  for (int k = 0; k < side; k++) {
    t.rows[k] = t.means + (4 + k) * row;
    t.reaches[k] = half_width(t.radius, k - t.radius);
  }
  return t;
}

static void run(const pc_job *job, const pc_window *window) {
  tile t = lay_out(job);
  const bool is_float = job->in[0]->dtype == PC_F16 || job->in[0]->dtype == PC_REAL;
  for (int64_t left = window->start[1]; left < window->stop[1]; left += TILE) {
    const int count = pc_min(TILE, window->stop[1] - left);
    for (int64_t y = window->start[0] - 2 * t.radius; y < window->stop[0]; y++) {
      push_row(&t, job->in[0], y + t.radius, left, count);
      if (y >= window->start[0]) {
        bilateral_means(&t, count, is_float);
        write_row(&t, job->out[0], y, left, count);
      }
    }
  }
}

PC_KERNELS({"bilateral" PC_STRING(PC_TYPE), run, NULL, FIELDS, sizeof(bilateral_params), prepare});
