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

kernel void chain(BAND_ARGUMENTS, TENSOR2(to), TENSOR2(sums), TENSOR1(bias), long has_bias,
                  float alpha, float a, float b) {
  START_BAND;
  const float shift = has_bias ? CHANNEL(bias) : 0;
  float2 sum = 0;
  EACH_ROW {
    const float z = fma(ELEMENT(from), alpha, shift);
    const float inner = isnan(z) ? z : ELEMENT(gradient) * slope_of(z, a, b);
    sum = plus(sum, inner);
    ELEMENT(to) = inner * alpha;
  }
  ROW(float, sums, band)[c] = sum.x;
}

kernel void sum_moments(BAND_ARGUMENTS, TENSOR1(mean), TENSOR1(variance), float epsilon,
                        TENSOR2(gamma_sums), TENSOR2(beta_sums)) {
  START_BAND;
  const float centre = CHANNEL(mean);
  float2 of_gamma = 0, of_beta = 0;
  EACH_ROW {
    of_gamma = plus(of_gamma, ELEMENT(gradient) * (ELEMENT(from) - centre));
    of_beta = plus(of_beta, ELEMENT(gradient));
  }
  ROW(float, gamma_sums, band)[c] = of_gamma.x * rsqrt(CHANNEL(variance) + epsilon);
  ROW(float, beta_sums, band)[c] = of_beta.x;
}

kernel void add_bands(TENSOR2(sums), TENSOR1(total), long channels, long bands) {
  const long c = get_global_id(0);
  if (c >= channels)
    return;
  float2 sum = 0;
  for (long y = 0; y < bands; y++)
    sum = plus(sum, ELEMENT(sums));
  CHANNEL(total) = sum.x;
}

kernel void remove_moments(BAND_ARGUMENTS, TENSOR1(mean), TENSOR1(variance), float epsilon,
                           TENSOR2(to), TENSOR1(of_gamma), TENSOR1(of_beta), TENSOR1(gamma),
                           long has_gamma) {
  START_BAND;
  const float centre = CHANNEL(mean), inverse = rsqrt(CHANNEL(variance) + epsilon);
  const float level = CHANNEL(of_beta) / rows, tilt = CHANNEL(of_gamma) * inverse / rows;
  const float scale = has_gamma ? CHANNEL(gamma) * inverse : inverse;
  EACH_ROW { ELEMENT(to) = (ELEMENT(gradient) - fma(ELEMENT(from) - centre, tilt, level)) * scale; }
}
