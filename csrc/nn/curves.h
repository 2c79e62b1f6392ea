// The activation functions that do more than clamp, for switches that give each its own loop.
#pragma once

#define EACH_CURVE(X)                                                                              \
  X(LEAKY_RELU)                                                                                    \
  X(SIGMOID)                                                                                       \
  X(TANH)                                                                                          \
  X(SOFTPLUS)                                                                                      \
  X(SOFTSIGN)                                                                                      \
  X(ELU)                                                                                           \
  X(GELU) X(SILU) X(HARD_SIGMOID) X(HARD_SWISH) X(ABS) X(SQUARE) X(SQRT) X(LINEAR) X(GELU_TANH)
