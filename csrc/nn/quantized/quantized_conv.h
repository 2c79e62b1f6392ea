// What the two kinds of 8-bit convolution share.
#pragma once

#include "nn/activate.h"
#include "nn/patches.h"
#include "nn/quantized/lowp_lanes.h"

enum { X, WEIGHTS, X_SCALE, X_ZERO, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

typedef struct {
  GEOMETRY_MEMBERS;
  int64_t groups;
  ACTIVATION_MEMBERS;
} conv_params;

typedef struct {
  const pc_job *job;
  raster pixels;
  int64_t lines;                 // rows of the window, through all its images
  const float *scales, *offsets; // of each output channel, which turn a sum into steps
  uint8_t x_zero, y_zero;        // the first as x has it, and the second flipped
  uint8_t y_flip;
  level_bounds kept;
  bool is_wide; // a sum with its bias may not fit int32
} conv;

// The length of an array with an entry for each output channel, and room to read whole vectors.
PC_INLINE int64_t padded_channels(const pc_job *job) {
  return pc_round_up(job->in[WEIGHTS]->shape[0] + U8_LANES, PC_ALIGNMENT);
}

// The bias if it has this dtype, or NULL.
PC_INLINE const pc_view *bias_of(const pc_job *job, pc_dtype dtype) {
  return job->inputs > BIAS && job->in[BIAS]->dtype == dtype ? job->in[BIAS] : NULL;
}

PC_INLINE int64_t count_taps(const pc_job *job) {
  return job->in[WEIGHTS]->shape[1] * job->in[WEIGHTS]->shape[2];
}

PC_INLINE vint rescale(const conv *c, vf32 sums, int64_t channel) {
  const vf32 steps = f32_mul(sums, f32_load(c->scales + channel));
  return level_of_number(f32_add(steps, f32_load(c->offsets + channel)), i32_splat(c->y_zero));
}

PC_INLINE vint output_bytes(const conv *c, vint levels) {
  return v_xor(clamped_levels(levels, c->kept), u8_splat(c->y_flip));
}

// Then the result is the sums themselves.
PC_INLINE bool keeps_sums(const pc_job *job) { return job->out[0]->dtype == PC_I32; }

void prepare_depthwise(const pc_job *job, pc_needs *needs) PC_SYMBOL(prepare_quantized_depthwise);
void run_depthwise(const conv *c, void *scratch) PC_SYMBOL(run_quantized_depthwise);
