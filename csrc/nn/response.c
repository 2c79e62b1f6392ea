// Local response normalisation, a row of pixels at a time.
#include "nn/math.h"
#include "nn/walk.h"

typedef struct {
  int64_t before[3], after[3]; // the neighbourhood's reach along H, W and C
  double scale, beta, bias;
} response_params;

static const pc_field fields[] = {
    PC_FIELD(response_params, before), PC_FIELD(response_params, after),
    PC_FIELD(response_params, scale),  PC_FIELD(response_params, beta),
    PC_FIELD(response_params, bias),   {0}};

// A row's squares lie in segments with zeros between them: one for each pixel if sums run across
// channels, and otherwise just one.
typedef struct {
  int64_t count, length, pitch, lead, taps, tap_step, floats;
} segments;

static segments segments_of(const pc_job *job) {
  const response_params *p = job->params;
  const int64_t width = job->in[0]->shape[2], channels = job->in[0]->shape[3];
  const int axis = p->after[2] ? 2 : 1;
  segments s = {.count = axis == 2 ? width : 1,
                .length = axis == 2 ? channels : width * channels,
                .taps = p->before[axis] + 1 + p->after[axis],
                .tap_step = axis == 2 ? 1 : channels};
  s.lead = p->before[axis] * s.tap_step;
  s.pitch = pc_round_up(s.length + (s.taps - 1) * s.tap_step, F32_LANES);
  s.floats = s.count * s.pitch + F32_LANES;
  return s;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = segments_of(job).floats * sizeof(float);
}

PC_INLINE void add_squares(segments s, const float *row, float *squares, bool is_first) {
  for (int64_t k = 0; k < s.count; k++, row += s.length, squares += s.pitch)
    for (int64_t i = 0; i < s.length; i += F32_LANES) {
      const vf32 x = load_up_to(row + i, s.length - i);
      f32_store(squares + i, f32_fma(x, x, is_first ? VZERO : f32_load(squares + i)));
    }
}

PC_INLINE void divide_row(response_params p, segments s, const float *squares, const float *from,
                          float *to) {
  const vf32 scale = f32_splat(p.scale), bias = f32_splat(p.bias), power = f32_splat(-p.beta);
  for (int64_t k = 0; k < s.count; k++, from += s.length, to += s.length, squares += s.pitch)
    for (int64_t i = 0; i < s.length; i += F32_LANES) {
      vf32 sum = f32_load(squares + i);
      for (int64_t tap = 1; tap < s.taps; tap++)
        sum = f32_add(sum, f32_load(squares + i + tap * s.tap_step));
      const vf32 base = f32_fma(sum, scale, bias);
      vf32 x = load_up_to(from + i, s.length - i);
      if (p.beta == 0.75) {
        const vf32 root = f32_sqrt(base);
        x = f32_div(x, f32_mul(root, f32_sqrt(root)));
      } else if (p.beta != 0) {
        x = f32_mul(x, f32_exp(f32_mul(power, f32_log(base))));
      }
      store_up_to(to + i, x, s.length - i);
    }
}

PC_FUNCTION(local_response_norm, const pc_job *job, const pc_window *window) {
  const response_params *p = job->params;
  const pc_view *x = job->in[0], *out = job->out[0];
  const segments s = segments_of(job);
  float *squares = memset(job->scratch, 0, s.floats * sizeof(float));
  for (int64_t n = window->start[0]; n < window->stop[0]; n++)
    for (int64_t y = window->start[1]; y < window->stop[1]; y++) {
      const char *image = pc_row(x, n);
      const int64_t top = pc_max(y - p->before[0], 0);
      for (int64_t row = top; row < pc_min(y + p->after[0] + 1, x->shape[1]); row++)
        add_squares(s, (const float *)(image + row * x->stride[1]), squares + s.lead, row == top);
      divide_row(*p, s, squares, (const float *)(image + y * x->stride[1]),
                 (float *)((char *)pc_row(out, n) + y * out->stride[1]));
    }
}

PC_KERNELS({"local_response_norm", local_response_norm, NULL, fields, sizeof(response_params),
            prepare});
