// Layers that map each element by itself: activation, PReLU and batch normalisation.
#include <math.h>

#include "nn/activate.h"
#include "nn/arithmetic.h"
#include "nn/norm/walk.h"

typedef struct {
  ACTIVATION_MEMBERS;
  double epsilon;
  int64_t has_gamma, has_beta;
} channelwise_params;

static const pc_field fields[] = {ACTIVATION_FIELDS(channelwise_params),
                                  PC_VARYING_FIELD(channelwise_params, epsilon),
                                  PC_FIELD(channelwise_params, has_gamma),
                                  PC_FIELD(channelwise_params, has_beta),
                                  {0}};
static const pc_field activation_fields[] = {ACTIVATION_FIELDS(channelwise_params), {0}};

PC_FUNCTION(run_activation, const pc_job *job, const pc_window *window) {
  const activation function = ACTIVATION_OF((const channelwise_params *)job->params);
  const row_walk walk = walk_rows(job, 0, window, -1);
  for (int64_t index = 0; index < walk.runs; index++) {
    const row_run run = run_at(&walk, index);
    const int64_t joined = is_dense(&run) ? run.rows : 1;
    for (int64_t y = 0; y < run.rows; y += joined)
      activate_row(function, row_of(&run, 0, y), row_of(&run, 2, y), joined * run.width);
  }
}

// The channels' numbers repeat this often in their tables, so that short rows can be joined.
static int64_t repeats_of(int64_t channels) {
  return channels < 128 ? pc_round_up(128 / pc_max(channels, 1), F32_LANES) : 1;
}

static void prepare_tables(const pc_job *job, pc_needs *needs) {
  const int64_t channels = job->in[1]->shape[0];
  needs->scratch =
      (3 * pc_round_up(repeats_of(channels) * channels, F32_LANES) + 2 * F32_LANES) * sizeof(float);
}

typedef struct {
  float *mean, *scale, *shift;
  bool is_extreme; // in some channel, a step in float32 could overflow or underflow
} channel_tables;

static void repeat_table(float *table, int64_t channels, int64_t length) {
  for (int64_t done = channels; done < length; done *= 2)
    memcpy(table + done, table, pc_min(done, length - done) * sizeof(float));
}

PC_INLINE void slope_negatives(const float *slopes, const float *from, float *to, int64_t left) {
  const vf32 x = load_up_to(from, left);
  store_up_to(to, f32_select(f32_is_negative(x), f32_mul(load_up_to(slopes, left), x), x), left);
}

PC_FUNCTION(run_prelu, const pc_job *job, const pc_window *window) {
  const row_walk walk = walk_rows(job, 0, window, -1);
  if (!walk.runs)
    return;
  const int64_t channels = walk.first.width;
  const int64_t joined = is_dense(&walk.first) ? repeats_of(channels) : 1;
  float *slopes = memcpy(job->scratch, pc_row(job->in[1], 0), channels * sizeof(float));
  repeat_table(slopes, channels, joined * channels);
  for (int64_t index = 0; index < walk.runs; index++) {
    const row_run run = run_at(&walk, index);
    for (int64_t y = 0; y < run.rows; y += joined) {
      const float *from = row_of(&run, 0, y);
      float *to = row_of(&run, 2, y);
      const int64_t count = pc_min(joined, run.rows - y) * channels;
      int64_t i = 0;
      for (; i + F32_LANES <= count; i += F32_LANES)
        slope_negatives(slopes + i, from + i, to + i, F32_LANES);
      if (i < count)
        slope_negatives(slopes + i, from + i, to + i, count - i);
    }
  }
}

typedef struct {
  const float *mean, *variance, *gamma, *beta; // the last two may be NULL
} statistics;

static statistics statistics_of(const pc_job *job) {
  const channelwise_params *p = job->params;
  return (statistics){pc_row(job->in[1], 0), pc_row(job->in[2], 0),
                      p->has_gamma ? pc_row(job->in[3], 0) : NULL,
                      p->has_beta ? pc_row(job->in[job->inputs - 1], 0) : NULL};
}

// Fills the tables of per-channel numbers, which are aligned from element `head` on.
static channel_tables fill_tables(const pc_job *job, int64_t channels, int64_t length,
                                  int64_t head) {
  const channelwise_params *p = job->params;
  float *memory = (float *)job->scratch + F32_LANES - head;
  const int64_t pitch = pc_round_up(length, F32_LANES);
  channel_tables t = {memory, memory + pitch, memory + 2 * pitch};
  const statistics s = statistics_of(job);
  for (int64_t c = 0; c < channels; c += F32_LANES) {
    const int64_t left = channels - c;
    const vf32 spread = f32_plus(load_up_to(s.variance + c, left), p->epsilon);
    const vf32 mean = load_up_to(s.mean + c, left),
               beta = s.beta ? load_up_to(s.beta + c, left) : VZERO;
    const vf32 gamma = s.gamma ? load_up_to(s.gamma + c, left) : f32_splat(1);
    const vf32 scale = f32_div(gamma, f32_sqrt(spread)), far = f32_splat(0x1p102f),
               near = f32_splat(0x1p-126f);
    f32_store(t.mean + c, mean), f32_store(t.scale + c, scale), f32_store(t.shift + c, beta);
    const vint is_large =
        f32_gt(f32_add(f32_add(f32_abs(mean), f32_abs(beta)), f32_abs(scale)), far);
    const vint is_small =
        v_clear(f32_gt(near, at_most(f32_abs(scale), spread)), f32_eq(gamma, VZERO));
    t.is_extreme |= v_any(v_and(v_or(is_large, is_small),
                                i32_gt(i32_splat(pc_min(left, F32_LANES)), lane_numbers())));
  }
  for (float *table = memory; table <= t.shift; table += pitch)
    repeat_table(table, channels, length);
  return t;
}

static void normalise_in_float64(const pc_job *job, const row_walk *walk) {
  const channelwise_params *p = job->params;
  const statistics s = statistics_of(job);
  const int64_t channels = walk->first.width;
  double *scale = job->scratch;
  for (int64_t c = 0; c < channels; c++)
    scale[c] = (s.gamma ? s.gamma[c] : 1) / sqrt(s.variance[c] + p->epsilon);
  for (int64_t index = 0; index < walk->runs; index++) {
    const row_run run = run_at(walk, index);
    for (int64_t y = 0; y < run.rows; y++) {
      float *from = row_of(&run, 0, y), *to = row_of(&run, 2, y);
      for (int64_t c = 0; c < channels; c++)
        to[c] = ((double)from[c] - s.mean[c]) * scale[c] + (s.beta ? s.beta[c] : 0);
      activate_row(ACTIVATION_OF(p), to, to, channels);
    }
  }
}

PC_INLINE void normalise(channel_tables t, bounds b, const float *from, float *to, int64_t i,
                         int64_t left) {
  const vf32 centred = f32_sub(load_up_to(from + i, left), f32_load(t.mean + i));
  const vf32 y = f32_fma(centred, f32_load(t.scale + i), f32_load(t.shift + i));
  store_up_to(to + i, clamped(y, f32_splat(b.low), f32_splat(b.high)), left);
}

PC_FUNCTION(run_batch_norm, const pc_job *job, const pc_window *window) {
  const activation function = ACTIVATION_OF((const channelwise_params *)job->params);
  const bounds b = bounds_of(function);
  const row_walk walk = walk_rows(job, 0, window, -1);
  if (!walk.runs)
    return;
  const int64_t channels = walk.first.width;
  const int64_t joined = is_dense(&walk.first) ? repeats_of(channels) : 1;
  const int64_t length = joined * channels;
  const channel_tables t =
      fill_tables(job, channels, length, head_of(row_of(&walk.first, 2, 0), length));
  if (t.is_extreme) {
    normalise_in_float64(job, &walk);
    return;
  }
  for (int64_t index = 0; index < walk.runs; index++) {
    const row_run run = run_at(&walk, index);
    for (int64_t y = 0; y < run.rows; y += joined) {
      const int64_t count = pc_min(joined, run.rows - y) * channels;
      float *from = row_of(&run, 0, y), *to = row_of(&run, 2, y);
      int64_t i = head_of(to, count);
      if (i)
        normalise(t, b, from, to, 0, i);
      for (; i + F32_LANES <= count; i += F32_LANES)
        normalise(t, b, from, to, i, F32_LANES);
      if (i < count)
        normalise(t, b, from, to, i, count - i);
      if (!only_clamps(function))
        activate_row(function, to, to, count);
    }
  }
}

PC_KERNELS({"activation", run_activation, NULL, activation_fields, sizeof(channelwise_params)},
           {"prelu", run_prelu, .prepare = prepare_tables},
           {"batch_norm", run_batch_norm, NULL, fields, sizeof(channelwise_params),
            prepare_tables});
