// The activation function that the define ACTIVATION names, with the parameters a and b.

// In the order of Function in _ops/nn/functions.py.
enum {
  NO_ACTIVATION,
  RELU,
  RELU6,
  CLIP,
  LEAKY_RELU,
  SIGMOID,
  TANH,
  SOFTPLUS,
  SOFTSIGN,
  ELU,
  GELU,
  SILU,
  HARD_SIGMOID,
  HARD_SWISH,
  ABS,
  SQUARE,
  SQRT,
  LINEAR,
  GELU_TANH,
};

// NaN stays NaN.
INLINE float between(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// NVIDIA's quick reciprocal is within one unit of the last place; others promise nothing.
INLINE float reciprocal(float x) { return NVIDIA ? native_recip(x) : 1 / x; }

INLINE float sigmoid(float x) {
  const float e = exp(-fabs(x));
  return (x < 0 ? e : 1) * reciprocal(1 + e);
}

// The fit of csrc/math/normal.h, which takes far fewer steps than erfc.
INLINE float normal_below(float x) {
  const float t = 4 * reciprocal(fabs(x) + 4);
  float fit = fma(fma(fma(0.025084702f, t, -0.14956246f), t, 0.28909492f), t, -0.19734713f);
  fit = fma(fma(fma(fit, t, 0.19562984f), t, 0.035679094f), t, 0.10300327f);
  const float tail = fma(fma(fit, t, 0.09862714f), t, 0.09979061f) * t * exp(-0.5f * x * x);
  return x < 0 ? tail : 1 - tail;
}

INLINE float normal_logit(float x) { return x * fma(x * x, 0.0713548163f, 1.59576912f); }

INLINE float activate_as(int kind, float x, float a, float b) {
  switch (kind) {
  case RELU:
    return x < 0 ? 0 : x;
  case RELU6:
    return between(x, 0, 6);
  case CLIP:
    return between(x, a, b);
  case LEAKY_RELU:
    return x < 0 ? a * x : x;
  case SIGMOID:
    return sigmoid(x);
  case TANH:
    return a * tanh(b * x);
  case SOFTPLUS:
    return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
  case SOFTSIGN:
    x = between(x, -0x1p30f, 0x1p30f);
    return x / (1 + fabs(x));
  case ELU:
    return x < 0 ? a * expm1(x) : x;
  case GELU: // here and below, a bound keeps an infinity from meeting a zero
    return fmax(x, -16.f) * normal_below(x);
  case SILU:
    return fmax(x, -128.f) * sigmoid(x);
  case GELU_TANH:
    return fmax(x, -16.f) * sigmoid(normal_logit(x));
  case HARD_SIGMOID:
    return between(fma(a, x, b), 0, 1);
  case HARD_SWISH:
    return fmax(x, -3.f) * between((x + 3) * (1.f / 6), 0, 1);
  case ABS:
    return fabs(x);
  case SQUARE:
    return x * x;
  case SQRT:
    return sqrt(x);
  case LINEAR:
    return fma(a, x, b);
  default:
    return x;
  }
}

INLINE float activate(float x, float a, float b) { return activate_as(ACTIVATION, x, a, b); }
