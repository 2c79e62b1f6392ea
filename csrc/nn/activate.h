// Activation functions, as other kernels apply them.
#pragma once

#include "simd/simd.h"

// After NO_ACTIVATION, in the order of Function in functions.py.
typedef enum {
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
} activation_kind;

#define ACTIVATION_MEMBERS                                                                         \
  int64_t activation;                                                                              \
  double activation_ab[2]
#define ACTIVATION_FIELDS(type) PC_FIELD(type, activation), PC_VARYING_FIELD(type, activation_ab)
#define ACTIVATION_OF(params)                                                                      \
  ((activation){(params)->activation, (params)->activation_ab[0], (params)->activation_ab[1]})

typedef struct {
  activation_kind kind;
  float a, b;
} activation;

// `to` may be `from`. Its name has no type, so that files of any type can call it.
void activate_row(activation function, const float *from, float *to,
                  int64_t count) __asm__(PC_STRING(__USER_LABEL_PREFIX__)
                                             PC_STRING(PC_JOIN(activate_row, , PC_ISA)));

// The commonest functions only clamp, which a kernel can do before it stores. For the others the
// bounds do nothing, and the kernel calls `activate_row` afterwards.
typedef struct {
  float low, high;
} bounds;

PC_INLINE bool only_clamps(activation function) { return function.kind <= CLIP; }

PC_INLINE bounds bounds_of(activation f) {
  const float far = __builtin_inff();
  return f.kind == RELU    ? (bounds){0, far}
         : f.kind == RELU6 ? (bounds){0, 6}
         : f.kind == CLIP  ? (bounds){f.a, f.b}
                           : (bounds){-far, far};
}

// NaN stays NaN.
PC_INLINE vf32 clamped(vf32 x, vf32 low, vf32 high) {
#if defined(X86)
  return X86(min_ps)(high, X86(max_ps)(low, x));
#else
  return f32_min(f32_max(x, low), high);
#endif
}
