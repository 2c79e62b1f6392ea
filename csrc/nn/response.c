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

enum { TOGETHER = 4 }; // vectors, to hide each other's latency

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

// x^-0.75 from two estimates, which fail only for denormals, zero and infinity.
PC_INLINE void to_minus_three_quarters(vf32 *x, int vectors) {
  vf32 refined[TOGETHER], excess[TOGETHER], all = VZERO;
  UNROLLED_FOR (int v = 0; v < vectors; v++) {
    const vf32 half = f32_rsqrt_estimate(x[v]), quarter = f32_mul(half, f32_rsqrt_estimate(half));
    const vf32 rough = f32_mul(f32_mul(quarter, quarter), quarter);
    excess[v] = f32_fma(f32_mul(x[v], quarter), rough, f32_splat(-1));
    const vf32 slope = f32_fma(excess[v], f32_splat(21.f / 32), f32_splat(-0.75f));
    refined[v] = f32_fma(f32_mul(rough, excess[v]), slope, rough);
    all = f32_add(all, f32_abs(excess[v]));
  }
  if (__builtin_expect(v_any(v_not(f32_gt(f32_splat(0.05f), all))), 0))
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
      const vf32 root = f32_sqrt(x[v]),
                 exact = f32_div(f32_splat(1), f32_mul(root, f32_sqrt(root)));
      refined[v] = f32_select(f32_gt(f32_splat(0.05f), f32_abs(excess[v])), refined[v], exact);
    }
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    x[v] = refined[v];
}

PC_INLINE void divide(response_params p, segments s, const float *squares, const float *from,
                      float *to, int vectors, int64_t left) {
  vf32 factors[TOGETHER];
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    factors[v] = f32_load(squares + v * F32_LANES);
  for (int64_t tap = 1; tap < s.taps; tap++)
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      factors[v] = f32_add(factors[v], f32_load(squares + tap * s.tap_step + v * F32_LANES));
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    factors[v] = f32_fma(factors[v], f32_splat(p.scale), f32_splat(p.bias));
  if (p.beta == 0.75)
    to_minus_three_quarters(factors, vectors);
  else
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      factors[v] = p.beta ? f32_exp(f32_times(f32_log(factors[v]), -p.beta)) : f32_splat(1);
  fetch_bytes(from + s.count * s.length, vectors * VECTOR_BYTES); // the next row
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    store_up_to(to + v * F32_LANES, f32_mul(load_up_to(from + v * F32_LANES, left), factors[v]),
                left);
}

PC_INLINE void divide_row(response_params p, segments s, const float *squares, const float *from,
                          float *to) {
  for (int64_t k = 0; k < s.count; k++, from += s.length, to += s.length, squares += s.pitch) {
    int64_t i = 0;
    for (; i + TOGETHER * F32_LANES <= s.length; i += TOGETHER * F32_LANES)
      divide(p, s, squares + i, from + i, to + i, TOGETHER, F32_LANES);
    for (; i < s.length; i += F32_LANES)
      divide(p, s, squares + i, from + i, to + i, 1, s.length - i);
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
