// 8-bit depthwise convolution. The channels are in the lanes, and each lane takes two taps at once.
//
// Build: VBMI and VNNI
#include "nn/quantized/quantized_conv.h"

typedef struct {
  conv c;
  int32_t *constants, *biases; // the first include the second, unless the sums are wide
  int16_t *weights;
  uint8_t *padding;
  int64_t tasks;
  bool keeps_sums;
} work;

// `paired` gives vector i of the four that hold two taps' channels side by side, where a channel
// has the lane that `lane_of` says. `levels_of` brings them back in order.
PC_INLINE vint paired(vint a, vint b, int i) {
  const vint both = i < 2 ? u8_zip0(a, b) : u8_zip1(a, b);
  return i % 2 ? u8_widen1(both) : u8_widen0(both);
}

static int64_t lane_of(int64_t channel) {
  const int64_t own = channel % U8_LANES;
  return channel - own + own % 16 / 4 * I32_LANES + own / 16 * 4 + own % 4;
}

PC_INLINE vint levels_of(const vint *v) {
  return u8_pack_i16(i16_pack_i32(v[0], v[1]), i16_pack_i32(v[2], v[3]));
}

static __attribute__((noinline)) void store_sums(int32_t *to, vint a, vint b, vint c, vint d,
                                                 int64_t count) {
  const vint lanes[] = {a, b, c, d};
  for (int64_t channel = 0; channel < pc_min(count, U8_LANES); channel += 4)
    copy_short(to + channel, (const int32_t *)lanes + lane_of(channel),
               4 * pc_min(count - channel, 4));
}

static int64_t count_pairs(const pc_job *job) { return pc_divide_up(count_taps(job), 2); }

// The size of a row of padding, which is read in place of the rows outside x.
static int64_t padding_bytes(const pc_job *job) {
  return (job->in[X]->shape[2] + 1) * job->in[X]->shape[3];
}

PC_INLINE vf32 wide_total(vint a, vint b) {
  return f32_from_f64(f64_add(f64_from_i32_low(a), f64_from_i32_low(b)),
                      f64_add(f64_from_i32_high(a), f64_from_i32_high(b)));
}

// Up to U8_LANES channels of one pixel, whose taps lie `moved` bytes past the `sources`.
PC_INLINE void depthwise_step(const work *w, const uint8_t *const *sources, int64_t moved,
                              int64_t pairs, int64_t channel, int64_t count, uint8_t flip,
                              bool is_wide, uint8_t *to) {
  const int16_t *weights = w->weights + 2 * channel * pairs;
  vint sums[4];
  for (int i = 0; i < 4; i++)
    sums[i] = v_load(w->constants + channel + i * I32_LANES);
  for (int64_t t = 0; t < pairs; t++, weights += 2 * U8_LANES) {
    const vint a = v_xor(load_some(sources[2 * t] + moved + channel, count), u8_splat(flip)),
               b = v_xor(load_some(sources[2 * t + 1] + moved + channel, count), u8_splat(flip));
    for (int i = 0; i < 4; i++)
      sums[i] = add_pairs(sums[i], paired(a, b, i), v_load(weights + i * I16_LANES));
  }
  if (w->keeps_sums) {
    store_sums((int32_t *)to + channel, sums[0], sums[1], sums[2], sums[3], count);
    return;
  }
  for (int i = 0; i < 4; i++) {
    const int64_t at = channel + i * I32_LANES;
    sums[i] = rescale(
        &w->c, is_wide ? wide_total(sums[i], v_load(w->biases + at)) : f32_from_i32(sums[i]), at);
  }
  store_some(to + channel, output_bytes(&w->c, levels_of(sums)), count);
}

static void find_taps(const work *w, place at, const uint8_t **sources) {
  const conv_params *g = w->c.job->params;
  const pc_view *x = w->c.job->in[X];
  for (int64_t i = 0; i < g->size[0]; i++)
    for (int64_t j = 0; j < g->size[1]; j++) {
      const int64_t y = at.y * g->stride[0] - g->padding[0] + i * g->dilation[0],
                    column = at.x * g->stride[1] - g->padding[1] + j * g->dilation[1];
      const bool is_inside = y >= 0 && y < x->shape[1] && column >= 0 && column < x->shape[2];
      *sources++ = is_inside ? pixel_at(x, at.image, y, column) : w->padding;
    }
  *sources = w->padding; // the partner of an odd tap, whose weights are zero
}

PC_FUNCTION(quantized_depthwise, void *context, int64_t index, void *scratch) {
  const work w = *(const work *)context;
  const pc_job *job = w.c.job;
  const conv_params *g = job->params;
  const pc_view *x = job->in[X];
  const int64_t pairs = count_pairs(job), channels = x->shape[3], stride = g->stride[1];
  const int64_t last_left = x->shape[2] - 1 - (g->size[1] - 1) * g->dilation[1];
  const int64_t stop = pc_share(w.c.lines, index + 1, w.tasks), width = w.c.pixels.width;
  const uint8_t **sources = scratch, flip = flip_of(x);
  for (int64_t line = pc_share(w.c.lines, index, w.tasks); line < stop; line++) {
    place at = place_of(w.c.pixels, line * width);
    uint8_t *to = pixel_at(job->out[0], at.image, at.y, 0);
    for (int64_t moved = 0, left = -g->padding[1]; at.x < width;
         at.x++, left += stride, to += channels * job->out[0]->itemsize) {
      if (left >= stride && left <= last_left) // this window and the last lie between the sides
        moved += stride * channels;
      else
        find_taps(context, at, sources), moved = 0;
      int64_t channel = 0;
      for (; w.c.is_wide && channel < channels; channel += U8_LANES)
        depthwise_step(&w, sources, moved, pairs, channel, channels - channel, flip, true, to);
      for (; pairs == 5 && !flip && channel + U8_LANES <= channels; channel += U8_LANES)
        depthwise_step(&w, sources, moved, 5, channel, U8_LANES, 0, false, to); // 3x3, unrolled
      for (; channel + U8_LANES <= channels; channel += U8_LANES)
        depthwise_step(&w, sources, moved, pairs, channel, U8_LANES, flip, false, to);
      if (channel < channels)
        depthwise_step(&w, sources, moved, pairs, channel, channels - channel, flip, false, to);
    }
  }
}

void prepare_depthwise(const pc_job *job, pc_needs *needs) {
  needs->scratch = padded_channels(job) * (count_pairs(job) + 4) * 4 + padding_bytes(job);
  needs->task_scratch = (count_taps(job) + 1) * sizeof(uint8_t *);
}

// The weights are few, and lose their zero points here, so they are laid out at each run.
void run_depthwise(const conv *c, void *scratch) {
  const pc_job *job = c->job;
  const pc_view *weights = job->in[WEIGHTS];
  const int64_t pairs = count_pairs(job), padded = padded_channels(job);
  const uint32_t x_zero = zero_of(job->in[X_ZERO], 0, job->in[X]);
  float *scales = memset(scratch, 0, (pairs + 4) * padded * 4), *offsets = scales + 3 * padded;
  work w = {*c,
            (int32_t *)scales + padded,
            (int32_t *)scales + 2 * padded,
            (int16_t *)(scales + 4 * padded),
            memset(scales + (pairs + 4) * padded, c->x_zero, padding_bytes(job)),
            pc_min(c->lines, 4 * job->threads),
            keeps_sums(job)};
  w.c.scales = scales, w.c.offsets = offsets;
  for (int64_t channel = 0; channel < weights->shape[0]; channel++) {
    const int32_t zero = zero_of(job->in[W_ZERO], channel, weights);
    const int64_t lane = lane_of(channel);
    w.biases[lane] = bias_of(job, PC_I32) ? *(const int32_t *)entry_of(job->in[BIAS], channel) : 0;
    uint32_t constant = c->is_wide ? 0 : w.biases[lane];
    int16_t *to = w.weights + 2 * (lane / U8_LANES * U8_LANES * pairs + lane % U8_LANES);
    for (int64_t i = 0, t = 0; i < weights->shape[1]; i++)
      for (int64_t j = 0; j < weights->shape[2]; j++, t++) {
        const int weight = (*(uint8_t *)pixel_at(weights, channel, i, j) ^ flip_of(weights)) - zero;
        to[t / 2 * 2 * U8_LANES + t % 2] = weight;
        constant -= x_zero * weight;
      }
    w.constants[lane] = constant;
    scales[lane] = c->scales[channel], offsets[lane] = c->offsets[channel];
  }
  pc_fork(job, w.tasks, quantized_depthwise, &w);
}
