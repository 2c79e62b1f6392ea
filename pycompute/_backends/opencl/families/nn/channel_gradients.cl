// Gradients of layers with a parameter for each channel. A work-item sums one channel over a band
// of rows, and `add_bands` finishes the sums.
#include "nn/activate.cl"
#include "nn/sums.cl"

INLINE float sigmoid_slope(float x) { return sigmoid(x) * sigmoid(-x); }

INLINE float slope_of(float x, float a, float b) {
  const float finite = between(x, -FLT_MAX, FLT_MAX);
  switch (ACTIVATION) {
  case RELU:
    return x > 0;
  case RELU6:
    return x > 0 && x < 6;
  case CLIP:
    return finite > a && finite < b;
  case LEAKY_RELU:
    return x > 0 ? 1 : a;
  case SIGMOID:
    return sigmoid_slope(x);
  case TANH:
    return 4 * a * b * sigmoid_slope(2 * b * x);
  case SOFTPLUS:
    return sigmoid(x);
  case SOFTSIGN:
    return 1 / ((1 + fabs(x)) * (1 + fabs(x)));
  case ELU:
    return x > 0 ? 1 : a * exp(x);
  case GELU:
    return fma(0.398942280f * finite, exp(-0.5f * x * x), normal_below(x));
  case SILU:
    return fma(finite, sigmoid_slope(x), sigmoid(x));
  case GELU_TANH: {
    const float near = between(x, -128, 128), logit = normal_logit(near);
    return fma(fma(near, -2 * 1.59576912f, 3 * logit), sigmoid_slope(logit), sigmoid(logit));
  }
  case HARD_SIGMOID:
    return fma(a, x, b) > 0 && fma(a, x, b) < 1 ? a : 0;
  case HARD_SWISH:
    return x >= 3 ? 1 : x > -3 ? (x + 1.5f) * (1.f / 3) : 0;
  case ABS:
    return (x > 0) - (x < 0);
  case SQUARE:
    return x + x;
  case SQRT:
    return 0.5f / sqrt(x);
  default:
    return a;
  }
}

#define BAND_ARGUMENTS TENSOR2(gradient), TENSOR2(from), long channels, long rows, long band_rows
#define START_BAND                                                                                 \
  const long c = get_global_id(0), band = get_global_id(1);                                        \
  if (c >= channels || band * band_rows >= rows)                                                   \
  return
#define EACH_ROW for (long y = band * band_rows; y < min((band + 1) * band_rows, rows); y++)
#define ELEMENT(t) ROW(float, t, y)[c]
#define CHANNEL(t) START(float, t)[c]

#define OPTIONAL(t) TENSOR1(t), long has_##t
#define CHANNEL_OR(t, value) (has_##t ? CHANNEL(t) : (value))
#define FUNCTION_ARGUMENTS OPTIONAL(shift), OPTIONAL(slopes), float a, float b

// A sum is kept twice: as it is (xy), and shrunk so that it cannot overflow (zw).
#define SHRINK 0x1p-64f
INLINE float4 plus_product(float4 sums, float a, float b) {
  return (float4)(plus(sums.xy, a * b), plus(sums.zw, a * SHRINK * b));
}

INLINE float chained(float gradient, float z, float a, float b) {
  return ACTIVATION == NO_ACTIVATION ? gradient : isnan(z) ? z : gradient * slope_of(z, a, b);
}

kernel void chain(BAND_ARGUMENTS, TENSOR2(to), TENSOR2(sums), float alpha, FUNCTION_ARGUMENTS) {
  START_BAND;
  const float bias = CHANNEL_OR(shift, 0), slope = CHANNEL_OR(slopes, a);
  float4 sum = 0;
  EACH_ROW {
    const float inner = chained(ELEMENT(gradient), fma(ELEMENT(from), alpha, bias), slope, b);
    sum = plus_product(sum, inner, 1);
    ELEMENT(to) = inner * alpha;
  }
  ROW(float2, sums, band)[c] = sum.xz;
}

// Both passes of a batch norm take the gradient back through its activation.
#define NORM_ARGUMENTS                                                                             \
  BAND_ARGUMENTS, TENSOR1(mean), TENSOR1(variance), float epsilon, OPTIONAL(gamma),                \
      FUNCTION_ARGUMENTS
#define START_NORM                                                                                 \
  START_BAND;                                                                                      \
  const float centre = CHANNEL(mean), inverse = rsqrt(CHANNEL(variance) + epsilon);                \
  const float scale = CHANNEL_OR(gamma, 1) * inverse, beta = CHANNEL_OR(shift, 0);                 \
  const float slope = CHANNEL_OR(slopes, a)
#define INNER chained(ELEMENT(gradient), fma(ELEMENT(from) - centre, scale, beta), slope, b)
#define UNIT ((ELEMENT(from) - centre) * inverse)

kernel void sum_moments(NORM_ARGUMENTS, TENSOR2(gamma_sums), TENSOR2(beta_sums)) {
  START_NORM;
  float4 of_gamma = 0, of_beta = 0;
  EACH_ROW {
    const float inner = INNER;
    of_gamma = plus_product(of_gamma, inner, UNIT);
    of_beta = plus_product(of_beta, inner, 1);
  }
  ROW(float2, gamma_sums, band)[c] = of_gamma.xz;
  ROW(float2, beta_sums, band)[c] = of_beta.xz;
}

kernel void add_bands(TENSOR2(sums), TENSOR1(total), TENSOR1(half_mean), long channels, long bands,
                      long rows) {
  const long c = get_global_id(0);
  if (c >= channels)
    return;
  float2 sum = 0, shrunk = 0;
  for (long y = 0; y < bands; y++) {
    const float2 both = ROW(float2, sums, y)[c];
    sum = plus(sum, both.x), shrunk = plus(shrunk, both.y);
  }
  CHANNEL(total) = isfinite(sum.x) ? sum.x : shrunk.x * (1 / SHRINK);
  CHANNEL(half_mean) = isfinite(sum.x) ? sum.x / rows / 2 : shrunk.x / rows * (0.5f / SHRINK);
}

// It works with halves, whose differences do not overflow.
kernel void remove_moments(NORM_ARGUMENTS, TENSOR2(to), TENSOR1(half_tilt), TENSOR1(half_level)) {
  START_NORM;
  const float tilt = CHANNEL(half_tilt), level = CHANNEL(half_level);
  EACH_ROW { ELEMENT(to) = (0.5f * INNER - fma(UNIT, tilt, level)) * scale * 2; }
}
