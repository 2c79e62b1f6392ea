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
  uint8_t y_flip;
  // Of a depthwise convolution.
  int32_t *constants;
  int16_t *weights;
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

PC_INLINE bool is_inside(const pc_view *x, int64_t y, int64_t column) {
  return y >= 0 && y < x->shape[1] && column >= 0 && column < x->shape[2];
}

PC_INLINE vint rescale(const conv *c, vint sums, int64_t channel) {
  return level_of(f32_mul(f32_from_i32(sums), f32_load(c->scales + channel)), i32_splat(c->y_zero));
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
    if (!is_inside(x, y, column))
      memset(to, c->x_zero, bytes);
    else
      memcpy(to, (uint8_t *)pixel_at(x, at.image, y, column) + group * depth + skipped, bytes);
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
  const conv *c = p->context;
  const place at = place_of(c, pixel);
  uint8_t *to = (uint8_t *)pixel_at(p->job->out[0], at.image, at.y, at.x) + channel;
  for (int64_t j = 0; j < count; j += U8_LANES) {
    vint levels[4];
    for (int i = 0; i < 4; i++)
      levels[i] = rescale(c, v_load(sums + j + i * I32_LANES), channel + j + i * I32_LANES);
    const vint bytes = u8_from_i32(levels[0], levels[1], levels[2], levels[3]);
    store_bytes(to + j, v_xor(bytes, u8_splat(c->y_flip)), count - j);
  }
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

// Zipping the bytes of two taps and widening them leaves a channel in this lane, and packing
// brings it back.
static int64_t zipped(int64_t channel) {
  const int64_t own = channel % U8_LANES;
  return channel - own + own % 16 / 4 * I32_LANES + own / 16 * 4 + own % 4;
}

static int64_t count_pairs(const pc_job *job) { return pc_divide_up(count_taps(job), 2); }

// A row of x, which stands for those outside it.
static int64_t padding_bytes(const pc_job *job) {
  return (job->in[X]->shape[2] + 1) * job->in[X]->shape[3];
}

PC_INLINE vint load_channels(const uint8_t *p, int64_t count, uint8_t flip) {
  uint8_t buffer[U8_LANES] = {0};
  if (count < U8_LANES)
    copy_short(buffer, p, count);
  return v_xor(v_load(count < U8_LANES ? buffer : p), u8_splat(flip));
}

// Up to U8_LANES channels of one pixel, whose taps lie `moved` bytes past the `sources`.
PC_INLINE void depthwise_step(const conv *c, const uint8_t *const *sources, int64_t moved,
                              int64_t pairs, int64_t channel, int64_t count, uint8_t flip,
                              uint8_t *to) {
  const int16_t *weights = c->weights + 2 * channel * pairs;
  vint sums[4];
  for (int i = 0; i < 4; i++)
    sums[i] = v_load(c->constants + channel + i * I32_LANES);
  for (int64_t t = 0; t < pairs; t++, weights += 2 * U8_LANES) {
    const vint a = load_channels(sources[2 * t] + moved + channel, count, flip),
               b = load_channels(sources[2 * t + 1] + moved + channel, count, flip);
    const vint low = u8_zip0(a, b), high = u8_zip1(a, b);
    const vint terms[] = {u8_widen0(low), u8_widen1(low), u8_widen0(high), u8_widen1(high)};
    for (int i = 0; i < 4; i++)
      sums[i] = add_pairs(sums[i], terms[i], v_load(weights + i * I16_LANES));
  }
  for (int i = 0; i < 4; i++)
    sums[i] = rescale(c, sums[i], channel + i * I32_LANES);
  const vint levels = u8_pack_i16(i16_pack_i32(sums[0], sums[1]), i16_pack_i32(sums[2], sums[3]));
  store_bytes(to + channel, v_xor(levels, u8_splat(c->y_flip)), count);
}

static void find_taps(const conv *c, place at, const uint8_t **sources) {
  const conv_params *g = c->job->params;
  const pc_view *x = c->job->in[X];
  for (int64_t i = 0; i < g->size[0]; i++)
    for (int64_t j = 0; j < g->size[1]; j++) {
      const int64_t y = at.y * g->stride[0] - g->padding[0] + i * g->dilation[0],
                    column = at.x * g->stride[1] - g->padding[1] + j * g->dilation[1];
      *sources++ = is_inside(x, y, column) ? pixel_at(x, at.image, y, column) : c->padding;
    }
  *sources = c->padding; // the partner of an odd tap, whose weights are zero
}

PC_FUNCTION(quantized_depthwise, void *context, int64_t index, void *scratch) {
  const conv c = *(const conv *)context;
  const conv_params *g = c.job->params;
  const pc_view *x = c.job->in[X];
  const int64_t pairs = count_pairs(c.job), channels = x->shape[3], stride = g->stride[1];
  const int64_t last_left = x->shape[2] - 1 - (g->size[1] - 1) * g->dilation[1];
  const int64_t stop = pc_share(c.lines, index + 1, c.tasks);
  const uint8_t **sources = scratch, flip = flip_of(x);
  for (int64_t line = pc_share(c.lines, index, c.tasks); line < stop; line++) {
    place at = place_of(&c, line * c.width);
    uint8_t *to = pixel_at(c.job->out[0], at.image, at.y, 0);
    for (int64_t moved = 0, left = -g->padding[1]; at.x < c.width;
         at.x++, left += stride, to += channels) {
      if (left >= stride && left <= last_left) // this window and the last lie between the sides
        moved += stride * channels;
      else
        find_taps(&c, at, sources), moved = 0;
      int64_t channel = 0;
      for (; pairs == 5 && !flip && channel + U8_LANES <= channels; channel += U8_LANES)
        depthwise_step(&c, sources, moved, 5, channel, U8_LANES, 0, to); // 3x3, unrolled
      for (; channel + U8_LANES <= channels; channel += U8_LANES)
        depthwise_step(&c, sources, moved, pairs, channel, U8_LANES, flip, to);
      if (channel < channels)
        depthwise_step(&c, sources, moved, pairs, channel, channels - channel, flip, to);
    }
  }
}

// The weights are few, and lose their zero points here, so they are laid out at each run.
static void run_depthwise(conv *c, void *scratch) {
  const pc_job *job = c->job;
  const pc_view *weights = job->in[WEIGHTS];
  const int64_t pairs = count_pairs(job), padded = padded_channels(job);
  const uint32_t x_zero = zero_of(job->in[X_ZERO], 0, job->in[X]);
  c->constants = memset(scratch, 0, (pairs + 1) * padded * sizeof(int32_t));
  c->weights = (int16_t *)(c->constants + padded);
  c->padding = memset(c->weights + 2 * pairs * padded, c->x_zero, padding_bytes(job));
  for (int64_t channel = 0; channel < weights->shape[0]; channel++) {
    const int32_t zero = zero_of(job->in[W_ZERO], channel, weights);
    uint32_t constant =
        job->inputs > BIAS ? *(const uint32_t *)entry_of(job->in[BIAS], channel) : 0;
    int16_t *to =
        c->weights + 2 * (channel / U8_LANES * U8_LANES * pairs + zipped(channel) % U8_LANES);
    for (int64_t i = 0, t = 0; i < weights->shape[1]; i++)
      for (int64_t j = 0; j < weights->shape[2]; j++, t++) {
        const int weight = (*(uint8_t *)pixel_at(weights, channel, i, j) ^ flip_of(weights)) - zero;
        to[t / 2 * 2 * U8_LANES + t % 2] = weight;
        constant -= x_zero * weight;
      }
    c->constants[zipped(channel)] = constant;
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
            .y_flip = flip_of(out),
            .y_zero = zero_of(job->in[Y_ZERO], 0, out)};
  for (int64_t channel = 0; channel < out->shape[3]; channel++)
    c.scales[is_depthwise(job) ? zipped(channel) : channel] = scale_of(job->in[X_SCALE], 0) *
                                                              scale_of(job->in[W_SCALE], channel) /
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
    needs->scratch =
        padded_channels(job) * (count_pairs(job) + 1) * sizeof(int32_t) + padding_bytes(job);
    needs->task_scratch = (count_taps(job) + 1) * sizeof(uint8_t *);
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
