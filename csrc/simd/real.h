// Floats of either width. The build compiles a file that includes this one twice, and
// REAL(add) is then f32_add or f64_add.
#pragma once

#include "simd/simd.h"

#if defined(PC_FLOAT64)
typedef double real;
typedef vf64 vreal;
#define REAL(word) f64_##word
#define PC_REAL PC_F64
#else
typedef float real;
typedef vf32 vreal;
#define REAL(word) f32_##word
#define PC_REAL PC_F32
#endif

enum { REAL_LANES = VECTOR_BYTES / sizeof(real) };
