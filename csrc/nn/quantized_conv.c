// 8-bit convolution. A depthwise one has its channels in the lanes; any other is a product on the
// 8-bit driver, with a row for each output pixel.
#include "nn/geometry.h"
#include "nn/lowp.h"

enum { X, WEIGHTS, X_SCALE, X_ZERO, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

typedef struct {
  GEOMETRY_MEMBERS;
  int64_t groups;
} conv_params;

typedef struct {
  const pc_job *job;
  const pc_window *window;
  int64_t height, width, lines; // of the window; a line is a row of an image
  float *scales;                // of each output channel
  uint8_t x_zero, y_zero;       // the first as x has it, and the second flipped
  // Of a depthwise convolution.
  int32_t *weights, *constants;
  uint8_t *padding;
  int64_t tasks;
} conv;

typedef struct {
  int64_t image, y, x;
} place;

// The length of an array with an entry for each output channel, and room to read whole vectors.
static int64_t padded_channels(const pc_job *job) {
  return pc_round_up(job->in[WEIGHTS]->shape[0] + U8_LANES, PC_ALIGNMENT);
}

static int64_t count_taps(const pc_job *job) {
  return job->in[WEIGHTS]->shape[1] * job->in[WEIGHTS]->shape[2];
}

static bool is_depthwise(const pc_job *job) {
  const int64_t *shape = job->in[WEIGHTS]->shape, groups = ((conv_params *)job->params)->groups;
  return shape[3] == 1 && shape[0] == groups && groups > 1;
}

static place place_of(const conv *c, int64_t pixel) {
  const int64_t line = pixel / c->width;
  return (place){c->window->start[0] + line / c->height, c->window->start[1] + line % c->height,
                 pixel % c->width};
}

PC_INLINE void requantize(const conv *c, const int32_t *sums, int64_t channel, int64_t count,
                          uint8_t *to) {
  const float *scales = c->scales + channel;
  const vint zero = i32_splat(c->y_zero), flip = u8_splat(flip_of(c->job->out[0]));
  for (int64_t j = 0; j < count; j += U8_LANES) {
    vint levels[4];
    for (int i = 0; i < 4; i++) {
      const int64_t at = j + i * I32_LANES;
      levels[i] = level_of(f32_mul(f32_from_i32(v_load(sums + at)), f32_load(scales + at)), zero);
    }
    store_bytes(to + j, v_xor(u8_from_i32(levels[0], levels[1], levels[2], levels[3]), flip),
                count - j);
  }
}

PC_FUNCTION(fetch_patch, const lowp *p, int64_t group, int64_t pixel, int64_t first, int64_t count,
            uint8_t *to) {
  const conv *c = p->context;
  const conv_params *g = p->job->params;
  const pc_view *x = p->a;
  const place at = place_of(c, pixel);
  const int64_t depth = p->b->shape[3], tap = first ? first / depth : 0;
  const int64_t top = at.y * g->stride[0] - g->padding[0],
                left = at.x * g->stride[1] - g->padding[1];
  // The taps of a row are often one run of bytes.
  const bool joined =
      g->groups == 1 && g->dilation[1] == 1 && left >= 0 && left + g->size[1] <= x->shape[2];
  int64_t i = tap ? tap / g->size[1] : 0, j = tap - i * g->size[1], skipped = first - tap * depth;
  while (count) {
    const int64_t y = top + i * g->dilation[0], column = left + j * g->dilation[1];
    const int64_t taps = joined ? g->size[1] - j : 1, bytes = pc_min(taps * depth - skipped, count);
    if (y < 0 || y >= x->shape[1] || column < 0 || column >= x->shape[2])
      memset(to, c->x_zero, bytes);
    else
      copy_short(to, (uint8_t *)pixel_at(x, at.image, y, column) + group * depth + skipped, bytes);
    to += bytes, count -= bytes, skipped = 0, j += taps;
    if (j == g->size[1])
      i++, j = 0;
  }
}

static void fetch_filter(const lowp *p, int64_t group, int64_t column, int64_t first, int64_t count,
                         uint8_t *to) {
  const int64_t length = p->b->shape[2] * p->b->shape[3];
  for (int64_t i = first / length, skipped = first % length; count; i++, skipped = 0) {
    const int64_t bytes = pc_min(length - skipped, count);
    copy_short(to, (uint8_t *)pixel_at(p->b, group * p->columns + column, i, 0) + skipped, bytes);
    to += bytes, count -= bytes;
  }
}

static void store(const lowp *p, int64_t pixel, int64_t channel, int64_t count,
                  const int32_t *sums) {
  const place at = place_of(p->context, pixel);
  requantize(p->context, sums, channel, count,
             (uint8_t *)pixel_at(p->job->out[0], at.image, at.y, at.x) + channel);
}

static lowp product_of(const pc_job *job) {
  const pc_view *weights = job->in[WEIGHTS];
  const int64_t groups = ((conv_params *)job->params)->groups, columns = weights->shape[0] / groups;
  return (lowp){job,
                job->in[X],
                weights,
                job->in[X_ZERO],
                job->in[W_ZERO],
                job->inputs > BIAS ? job->in[BIAS] : NULL,
                groups,
                .terms = count_taps(job) * weights->shape[3],
                .columns = columns,
                .stop_column = columns,
                .fetch_row = fetch_patch,
                .fetch_column = fetch_filter,
                .store = store};
}

// The product of bytes and of numbers that fit 16 bits, both in 32-bit lanes.
PC_INLINE vint times(vint bytes, vint weights) {
#ifdef PC_NEON
  return i32_mul(bytes, weights);
#else
  return i16_dot(bytes, weights);
#endif
}

// Up to U8_LANES channels of one pixel.
PC_INLINE void depthwise_step(const conv *c, const uint8_t *const *sources, int64_t taps,
                              int64_t channel, int64_t count, uint8_t flip, uint8_t *to) {
  const int32_t *weights = c->weights + channel * taps;
  vint sums[4];
  for (int i = 0; i < 4; i++)
    sums[i] = v_load(c->constants + channel + i * I32_LANES);
  for (int64_t t = 0; t < taps; t++, weights += U8_LANES)
    for (int i = 0; i < 4; i++)
      if (i * I32_LANES < count) {
        const vint bytes =
            load_lanes(sources[t] + channel + i * I32_LANES, 1, count - i * I32_LANES);
        sums[i] =
            i32_add(sums[i], times(v_xor(bytes, i32_splat(flip)), v_load(weights + i * I32_LANES)));
      }
  int32_t totals[U8_LANES];
  for (int i = 0; i < 4; i++)
    v_store(totals + i * I32_LANES, sums[i]);
  requantize(c, totals, channel, count, to + channel);
}

PC_FUNCTION(quantized_depthwise, void *context, int64_t index, void *scratch) {
  const conv c = *(const conv *)context;
  const conv_params g = *(const conv_params *)c.job->params;
  const pc_view x = *c.job->in[X];
  const int64_t taps = count_taps(c.job), channels = x.shape[3];
  const uint8_t **sources = scratch, flip = flip_of(&x);
  for (int64_t line = pc_share(c.lines, index, c.tasks);
       line < pc_share(c.lines, index + 1, c.tasks); line++) {
    const place at = place_of(&c, line * c.width);
    uint8_t *to = pixel_at(c.job->out[0], at.image, at.y, 0);
    for (int64_t across = 0; across < c.width; across++, to += channels) {
      for (int64_t i = 0, t = 0; i < g.size[0]; i++) {
        const uint64_t y = at.y * g.stride[0] - g.padding[0] + i * g.dilation[0];
        const uint8_t *row = y < (uint64_t)x.shape[1] ? pixel_at(&x, at.image, y, 0) : NULL;
        const uint64_t width = row ? x.shape[2] : 0;
        uint64_t column = across * g.stride[1] - g.padding[1];
        for (int64_t j = 0; j < g.size[1]; j++, column += g.dilation[1])
          sources[t++] = column < width ? row + column * channels : c.padding;
      }
      int64_t channel = 0;
      for (; channel + U8_LANES <= channels; channel += U8_LANES)
        if (flip)
          depthwise_step(&c, sources, taps, channel, U8_LANES, 0x80, to);
        else
          depthwise_step(&c, sources, taps, channel, U8_LANES, 0, to);
      if (channel < channels)
        depthwise_step(&c, sources, taps, channel, channels - channel, flip, to);
    }
  }
}

// The weights are few, and lose their zero points here, so they are laid out at each run.
static void run_depthwise(conv *c, void *scratch) {
  const pc_job *job = c->job;
  const pc_view *weights = job->in[WEIGHTS];
  const int64_t taps = count_taps(job), padded = padded_channels(job);
  const uint32_t x_zero = zero_of(job->in[X_ZERO], 0, job->in[X]);
  c->constants = memset(scratch, 0, (taps + 1) * padded * sizeof(int32_t));
  c->weights = c->constants + padded;
  c->padding = memset(c->weights + taps * padded, c->x_zero, padded);
  for (int64_t channel = 0; channel < weights->shape[0]; channel++) {
    const int32_t zero = zero_of(job->in[W_ZERO], channel, weights);
    uint32_t constant =
        job->inputs > BIAS ? *(const uint32_t *)entry_of(job->in[BIAS], channel) : 0;
    int32_t *to = c->weights + channel / U8_LANES * U8_LANES * taps + channel % U8_LANES;
    for (int64_t i = 0; i < weights->shape[1]; i++)
      for (int64_t j = 0; j < weights->shape[2]; j++, to += U8_LANES) {
        *to = (*(uint8_t *)pixel_at(weights, channel, i, j) ^ flip_of(weights)) - zero;
        constant -= x_zero * *to;
      }
    c->constants[channel] = constant;
  }
  c->tasks = pc_min(c->lines, 4 * job->threads);
  pc_fork(job, c->tasks, quantized_depthwise, c);
}

static float scale_of(const pc_view *view, int64_t channel) {
  return *(const float *)entry_of(view, channel);
}

PC_FUNCTION(quantized_conv2d, const pc_job *job, const pc_window *window) {
  const pc_view *out = job->out[0];
  const int64_t height = window->stop[1] - window->start[1], padded = padded_channels(job);
  conv c = {job,
            window,
            height,
            out->shape[2],
            height * (window->stop[0] - window->start[0]),
            .scales = memset(job->scratch, 0, padded * sizeof(float)),
            .x_zero = *job->in[X_ZERO]->data,
            .y_zero = zero_of(job->in[Y_ZERO], 0, out)};
  for (int64_t channel = 0; channel < out->shape[3]; channel++)
    c.scales[channel] = scale_of(job->in[X_SCALE], 0) * scale_of(job->in[W_SCALE], channel) /
                        scale_of(job->in[Y_SCALE], 0);
  if (is_depthwise(job)) {
    run_depthwise(&c, c.scales + padded);
    return;
  }
  lowp p = product_of(job);
  p.rows = c.lines * c.width, p.context = &c;
  lowp_multiply(&p, c.scales + padded);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  if (is_depthwise(job)) {
    needs->scratch = padded_channels(job) * ((count_taps(job) + 1) * sizeof(int32_t) + 1);
    needs->task_scratch = count_taps(job) * sizeof(uint8_t *);
  } else {
    const lowp p = product_of(job);
    lowp_prepare(&p, needs);
  }
  needs->scratch += padded_channels(job) * sizeof(float);
}

static void pack(const pc_job *job, void *packed) {
  const lowp p = product_of(job);
  lowp_pack(&p, packed);
}

static const pc_field fields[] = {GEOMETRY_FIELDS(conv_params), PC_FIELD(conv_params, groups), {0}};

PC_KERNELS({"quantized_conv2d", quantized_conv2d, NULL, fields, sizeof(conv_params), prepare,
            pack});
