// The step of an elimination or a rotation, fused where the instruction set can.
#pragma once

#include "dense/matrix.h"

// c - a * b
PC_INLINE vreal less_product(vreal c, vreal a, vreal b) {
#if defined(PC_AVX2) || defined(PC_AVX512) || defined(PC_NEON)
  return REAL(fma)(-a, b, c);
#else
  return REAL(sub)(c, REAL(mul)(a, b));
#endif
}
