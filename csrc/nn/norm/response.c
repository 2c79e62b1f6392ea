// Local response normalisation, a row of pixels at a time.
#include <math.h>

#include "math/exponentials.h"
#include "math/logarithms.h"
#include "nn/arithmetic.h"
#include "nn/geometry.h"
#include "nn/norm/walk.h"

typedef struct {
  int64_t before[3], after[3]; // the neighbourhood's reach along H, W and C
  double scale, beta, bias;
} response_params;

static const pc_field fields[] = {
    PC_FIELD(response_params, before),        PC_FIELD(response_params, after),
    PC_VARYING_FIELD(response_params, scale), PC_VARYING_FIELD(response_params, beta),
    PC_VARYING_FIELD(response_params, bias),  {0}};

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

// x^-0.75 from two estimates, for normal numbers.
PC_INLINE vf32 to_minus_three_quarters(vf32 x) {
  const vf32 half = f32_rsqrt_estimate(x), quarter = f32_mul(half, f32_rsqrt_estimate(half));
  const vf32 rough = f32_mul(f32_mul(quarter, quarter), quarter);
  const vf32 excess = f32_fma(f32_mul(x, quarter), rough, f32_splat(-1));
  const vf32 slope = f32_fma(excess, f32_splat(21.f / 32), f32_splat(-0.75f));
  return f32_fma(f32_mul(rough, excess), slope, rough);
}

// One row. Float32 serves the bases from `least` to `most`: they have lost nothing to underflow,
// and their powers are normal numbers.
typedef struct {
  response_params p;
  const pc_view *x;
  int64_t image, y;
  const float *from;
  float *to;
  float least, most;
} response_row;

static float wide_response(const response_row *r, int64_t index) {
  const int64_t *shape = r->x->shape + 1, at[] = {r->y, index / shape[2], index % shape[2]};
  int64_t first[3], stop[3];
  for (int axis = 0; axis < 3; axis++) {
    first[axis] = pc_max(at[axis] - r->p.before[axis], 0);
    stop[axis] = pc_min(at[axis] + r->p.after[axis] + 1, shape[axis]);
  }
  double sum = 0;
  for (int64_t y = first[0]; y < stop[0]; y++)
    for (int64_t x = first[1]; x < stop[1]; x++)
      for (int64_t c = first[2]; c < stop[2]; c++) {
        const double neighbour = ((const float *)pixel_at(r->x, r->image, y, x))[c];
        sum += neighbour * neighbour;
      }
  return r->from[index] / pow(r->p.bias + r->p.scale * sum, r->p.beta);
}

static __attribute__((noinline)) void mend(const response_row *r, const float *bases, int64_t at,
                                           int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (!(bases[i] >= r->least && bases[i] <= r->most))
      r->to[at + i] = wide_response(r, at + i);
}

// `r` is a copy of `shared`, which stores cannot change.
PC_INLINE void divide(response_row r, const response_row *shared, segments s, const float *squares,
                      int64_t at, int vectors, int64_t left) {
  vf32 gains[TOGETHER];
  float bases[TOGETHER * F32_LANES];
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    gains[v] = f32_load(squares + v * F32_LANES);
  for (int64_t tap = 1; tap < s.taps; tap++)
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      gains[v] = f32_add(gains[v], f32_load(squares + tap * s.tap_step + v * F32_LANES));
  const vint least = f32_bits(f32_splat(r.least)), most = f32_bits(f32_splat(r.most));
  vint lowest = least, highest = most; // such floats sort as integers, with NaN at the ends
  UNROLLED_FOR (int v = 0; v < vectors; v++) {
    gains[v] = f32_fma(gains[v], f32_splat(r.p.scale), f32_splat(r.p.bias));
    f32_store(bases + v * F32_LANES, gains[v]);
    lowest = i32_min(lowest, f32_bits(gains[v])), highest = i32_max(highest, f32_bits(gains[v]));
  }
  if (r.p.beta == 0.75)
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      gains[v] = to_minus_three_quarters(gains[v]);
  else
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      gains[v] = to_vreal(exp_of(log_of(natural_log, to_reals(gains[v])) * (float)-r.p.beta));
  fetch_bytes(r.from + at + s.count * s.length, vectors * VECTOR_BYTES); // the next row
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    store_up_to(r.to + at + v * F32_LANES,
                f32_mul(load_up_to(r.from + at + v * F32_LANES, left), gains[v]), left);
  if (__builtin_expect(v_any(v_or(v_xor(lowest, least), v_xor(highest, most))), 0))
    mend(shared, bases, at, vectors * pc_min(left, F32_LANES));
}

PC_INLINE void divide_row(const response_row *shared, segments s, const float *squares) {
  const response_row r = *shared;
  for (int64_t k = 0; k < s.count; k++, squares += s.pitch) {
    int64_t i = 0;
    for (; i + TOGETHER * F32_LANES <= s.length; i += TOGETHER * F32_LANES)
      divide(r, shared, s, squares + i, k * s.length + i, TOGETHER, F32_LANES);
    for (; i < s.length; i += F32_LANES)
      divide(r, shared, s, squares + i, k * s.length + i, 1, s.length - i);
  }
}

PC_FUNCTION(local_response_norm, const pc_job *job, const pc_window *window) {
  const response_params *p = job->params;
  const pc_view *x = job->in[0], *out = job->out[0];
  const segments s = segments_of(job);
  const float most = exp2(120 / fmax(fabs(p->beta), 1));
  const float least = fmax(1 / most, 0x1p-100 * fmax(fabs(p->scale), 1));
  float *squares = memset(job->scratch, 0, s.floats * sizeof(float));
  for (int64_t n = window->start[0]; n < window->stop[0]; n++)
    for (int64_t y = window->start[1]; y < window->stop[1]; y++) {
      const char *image = pc_row(x, n);
      const int64_t top = pc_max(y - p->before[0], 0);
      for (int64_t row = top; row < pc_min(y + p->after[0] + 1, x->shape[1]); row++)
        add_squares(s, (const float *)(image + row * x->stride[1]), squares + s.lead, row == top);
      const response_row r = {*p,    x,   n, y, pixel_at(x, n, y, 0), pixel_at(out, n, y, 0),
                              least, most};
      divide_row(&r, s, squares);
    }
}

PC_KERNELS({"local_response_norm", local_response_norm, NULL, fields, sizeof(response_params),
            prepare});
