// 8-bit convolution. Unless it is depthwise, it is a product on the 8-bit driver, with a row for
// each output pixel.
//
// Build: VBMI and VNNI
#include "nn/quantized/quantized_conv.h"

#include <math.h>

#include "nn/quantized/lowp.h"

static bool is_depthwise(const pc_job *job) {
  const int64_t *shape = job->in[WEIGHTS]->shape, groups = ((conv_params *)job->params)->groups;
  return shape[3] == 1 && shape[0] == groups && groups > 1 && count_taps(job) <= INT32_TERMS;
}

static void fetch_patches(const lowp *p, int64_t group, int64_t pixel, int64_t pixels,
                          int64_t first, int64_t count, uint8_t *to, int64_t step) {
  const conv *c = p->context;
  const conv_params *g = p->job->params;
  const int64_t depth = p->b->shape[3];
  const patch_source source = {p->a, GEOMETRY_OF(g), c->pixels, group * depth, depth, c->x_zero};
  gather_patches(&source, place_of(c->pixels, pixel), pixels, first, count, to, step);
}

static void fetch_filters(const lowp *p, int64_t group, int64_t column, int64_t columns,
                          int64_t first, int64_t count, uint8_t *to, int64_t step) {
  const int64_t length = p->b->shape[2] * p->b->shape[3], filter = group * p->columns + column;
  for (int64_t i = first / length, skipped = first % length; count; i++, skipped = 0) {
    const int64_t bytes = pc_min(length - skipped, count);
    for (int64_t j = 0; j < columns; j++)
      copy_run(to + j * step, (uint8_t *)pixel_at(p->b, filter + j, i, 0) + skipped, bytes);
    to += bytes, count -= bytes;
  }
}

PC_FUNCTION(store_levels, const lowp *p, lowp_block b) {
  const conv c = *(const conv *)p->context;
  const int64_t channels = p->job->out[0]->shape[3];
  place at = place_of(c.pixels, b.row);
  for (int64_t r = 0; r < b.rows; at = next_row(c.pixels, at)) {
    uint8_t *to = (uint8_t *)pixel_at(p->job->out[0], at.image, at.y, at.x) + b.column;
    for (const int64_t stop = pc_min(r + c.pixels.width - at.x, b.rows); r < stop;
         r++, to += channels)
      for (int64_t j = 0; j < b.columns; j += U8_LANES) {
        vint levels[4];
        UNROLLED_FOR (int i = 0; i < 4; i++)
          levels[i] = rescale(&c, f32_from_i32(results_at(&b, r, j + i * I32_LANES)),
                              b.column + j + i * I32_LANES);
        const vint bytes = u8_from_i32(levels[0], levels[1], levels[2], levels[3]);
        store_some(to + j, output_bytes(&c, bytes), b.columns - j);
      }
  }
}

PC_FUNCTION(store_pixel_sums, const lowp *p, lowp_block b) {
  const conv *c = p->context;
  for (int64_t r = 0; r < b.rows; r++) {
    const place at = place_of(c->pixels, b.row + r);
    store_results((int32_t *)pixel_at(p->job->out[0], at.image, at.y, at.x) + b.column, &b, r);
  }
}

static void store_wide_levels(const lowp *p, int64_t row, int64_t column, int64_t columns,
                              const int64_t *sums) {
  const conv *c = p->context;
  const place at = place_of(c->pixels, row);
  uint8_t *to = (uint8_t *)pixel_at(p->job->out[0], at.image, at.y, at.x) + column;
  for (int64_t j = 0; j < columns; j += I32_LANES) {
    const vint levels = rescale(c, f32_from_wide(sums + j, columns - j), column + j);
    store_some(to + j, output_bytes(c, u8_from_i32(levels, levels, levels, levels)),
               pc_min(columns - j, I32_LANES));
  }
}

static bool may_overflow(const pc_job *job) {
  const int64_t room = INT32_MAX - count_taps(job) * job->in[WEIGHTS]->shape[3] * LARGEST_PRODUCT;
  bool may = room < 0;
  for (int64_t channel = 0; bias_of(job, PC_I32) && channel < job->in[BIAS]->shape[0]; channel++) {
    const int64_t bias = *(const int32_t *)entry_of(job->in[BIAS], channel);
    may |= bias > room || -bias > room;
  }
  return may;
}

static lowp product_of(const pc_job *job) {
  const pc_view *weights = job->in[WEIGHTS];
  const int64_t groups = ((conv_params *)job->params)->groups, columns = weights->shape[0] / groups;
  return (lowp){job,
                job->in[X],
                weights,
                job->in[X_ZERO],
                job->in[W_ZERO],
                bias_of(job, PC_I32),
                groups,
                .terms = count_taps(job) * weights->shape[3],
                .columns = columns,
                .stop_column = columns,
                .fetch_row = fetch_patches,
                .fetch_column = fetch_filters,
                .store = keeps_sums(job) ? store_pixel_sums : store_levels};
}

static float scale_of(const pc_view *view, int64_t channel) {
  return *(const float *)entry_of(view, channel);
}

// a * b / c, rounded after each step as float32 is, but with no overflow or underflow between them.
static float ratio_of(float a, float b, float c) {
  if (isnormal(a * b))
    return a * b / c;
  int of_a, of_b, of_c;
  const float fraction = frexpf(a, &of_a) * frexpf(b, &of_b) / frexpf(c, &of_c);
  return ldexpf(fraction, of_a + of_b - of_c);
}

// Keeps the steps from becoming NaN.
static float tamed(float factor) {
  const float most = 0x1p60f;
  return factor != factor ? 0 : factor > most ? most : factor < -most ? -most : factor;
}

PC_FUNCTION(quantized_conv2d, const pc_job *job, const pc_window *window) {
  const pc_view *out = job->out[0];
  const int64_t *start = window->start, *stop = window->stop, padded = padded_channels(job);
  float *scales = memset(job->scratch, 0, 2 * padded * sizeof(float)), *offsets = scales + padded;
  const bounds kept = bounds_of(ACTIVATION_OF((const conv_params *)job->params));
  const uint8_t y_zero = zero_of(job->in[Y_ZERO], 0, out);
  const conv c = {job,
                  {start[0], start[1], stop[1], out->shape[2]},
                  (stop[0] - start[0]) * (stop[1] - start[1]),
                  scales,
                  offsets,
                  .x_zero = *job->in[X_ZERO]->data,
                  .y_flip = flip_of(out),
                  .y_zero = y_zero,
                  .kept =
                      levels_between(kept.low, kept.high, scale_of(job->in[Y_SCALE], 0), y_zero),
                  .is_wide = may_overflow(job)};
  for (int64_t channel = 0; channel < out->shape[3]; channel++)
    scales[channel] =
        tamed(ratio_of(scale_of(job->in[X_SCALE], 0), scale_of(job->in[W_SCALE], channel),
                       scale_of(job->in[Y_SCALE], 0)));
  for (int64_t channel = 0; bias_of(job, PC_F32) && channel < out->shape[3]; channel++)
    offsets[channel] = tamed(scale_of(job->in[BIAS], channel) / scale_of(job->in[Y_SCALE], 0));
  if (is_depthwise(job)) {
    run_depthwise(&c, offsets + padded);
    return;
  }
  lowp p = product_of(job);
  p.rows = c.lines * out->shape[2], p.context = &c;
  p.store_wide = c.is_wide ? store_wide_levels : NULL;
  lowp_multiply(&p, offsets + padded);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const lowp p = product_of(job);
  if (is_depthwise(job))
    prepare_depthwise(job, needs);
  else
    lowp_prepare(&p, needs);
  needs->scratch += 2 * padded_channels(job) * sizeof(float);
}

static void pack(const pc_job *job, void *packed) {
  const lowp p = product_of(job);
  lowp_pack(&p, packed);
}

static const pc_field fields[] = {GEOMETRY_FIELDS(conv_params),
                                  PC_FIELD(conv_params, groups),
                                  ACTIVATION_FIELDS(conv_params),
                                  {0}};

PC_KERNELS({"quantized_conv2d", quantized_conv2d, NULL, fields, sizeof(conv_params), prepare,
            pack});
