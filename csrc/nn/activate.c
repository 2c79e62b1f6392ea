#include "nn/activate.h"

#include "math/logarithms.h"
#include "math/normal.h"
#include "nn/arithmetic.h"
#include "nn/curves.h"

enum { TOGETHER = 4 }; // vectors, to hide each other's latency

PC_INLINE vf32 between(vf32 x, float low, float high) {
  return clamped(x, f32_splat(low), f32_splat(high));
}

PC_INLINE vf32 activated(activation_kind kind, vf32 x, vf32 a, vf32 b) {
  const vf32 zero = f32_splat(0);
  switch (kind) {
  case LEAKY_RELU:
    return f32_select(f32_is_negative(x), f32_mul(a, x), x);
  case SIGMOID:
    return F32_MATH(expit_of, x);
  case TANH:
    return f32_mul(a, F32_MATH(rough_tanh, f32_mul(b, x)));
  case SOFTPLUS:
    return f32_add(at_least(x, zero),
                   F32_MATH(log1p_of_fraction, F32_MATH(exp_to_64, f32_minus_abs(x))));
  case SOFTSIGN:
    x = between(x, -0x1p30f, 0x1p30f);
    return f32_div(x, f32_plus(f32_abs(x), 1));
  case ELU:
    return f32_fma(a, F32_MATH(expm1_of_moderate, between(x, -20, 0)), at_least(x, zero));
  case GELU:
    return F32_MATH(gelu_of, x);
  case SILU: // here and below, a bound keeps an infinity from meeting a zero
    return f32_mul(at_least(x, f32_splat(-128)), F32_MATH(expit_of, x));
  case GELU_TANH:
    x = at_least(x, f32_splat(-16));
    return f32_mul(x, F32_MATH(expit_of, F32_MATH(normal_logit, x)));
  case HARD_SIGMOID:
    return between(f32_fma(a, x, b), 0, 1);
  case HARD_SWISH:
    x = at_least(x, f32_splat(-3));
    return f32_mul(x, at_most(f32_times(f32_plus(x, 3), 1.f / 6), f32_splat(1)));
  case ABS:
    return f32_abs(x);
  case SQUARE:
    return f32_mul(x, x);
  case SQRT:
    return f32_sqrt(x);
  case LINEAR:
    return f32_fma(a, x, b);
  default:
    return clamped(x, a, b);
  }
}

// The first and last vectors overlap the aligned ones between them, so they are read before
// anything is written.
PC_INLINE void map_row(activation_kind kind, vf32 a, vf32 b, const float *from, float *to,
                       int64_t count) {
  const int64_t last = count - F32_LANES;
  const vf32 ends[] = {f32_load(from), f32_load(from + last)};
  const int64_t first = count < 16 * F32_LANES ? 0 : bytes_to_boundary(to) / sizeof *to;
  int64_t i = first;
  for (; i + (TOGETHER - 1) * F32_LANES <= last; i += TOGETHER * F32_LANES) {
    vf32 y[TOGETHER];
    UNROLLED_FOR (int v = 0; v < TOGETHER; v++)
      y[v] = activated(kind, f32_load(from + i + v * F32_LANES), a, b);
    UNROLLED_FOR (int v = 0; v < TOGETHER; v++)
      f32_store(to + i + v * F32_LANES, y[v]);
  }
  for (; i < last; i += F32_LANES)
    f32_store(to + i, activated(kind, f32_load(from + i), a, b));
#pragma GCC unroll 1
  for (int end = !first; end < 2; end++)
    f32_store(to + end * last, activated(kind, ends[end], a, b));
}

void activate_row(activation function, const float *from, float *to, int64_t count) {
  if (count < F32_LANES) {
    float padded[F32_LANES];
    v_store(padded, load_some(from, count * sizeof *from));
    activate_row(function, padded, padded, F32_LANES);
    store_some(to, v_load(padded), count * sizeof *to);
    return;
  }
  if (function.kind == TANH && function.a == 1 && function.b == 1) { // two products fewer
    map_row(TANH, f32_splat(1), f32_splat(1), from, to, count);
    return;
  }
  switch (function.kind) {
#define CASE(kind)                                                                                 \
  case kind:                                                                                       \
    map_row(kind, f32_splat(function.a), f32_splat(function.b), from, to, count);                  \
    break;
    EACH_CURVE(CASE)
  default:
    map_row(CLIP, f32_splat(bounds_of(function).low), f32_splat(bounds_of(function).high), from, to,
            count);
  }
}
