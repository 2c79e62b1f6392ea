// Short words for the layers' arithmetic.
#pragma once

#include "nn/partial.h"

// A function of csrc/math, for a vector of the vocabulary.
#define F32_MATH(function, x) to_vreal(function(to_reals(x)))

#define INFINITE __builtin_inff()

// These give `x` if it is NaN, and cost one instruction.
#if defined(X86)
WORD vf32 at_least(vf32 x, vf32 low) { return X86(max_ps)(low, x); }
WORD vf32 at_most(vf32 x, vf32 high) { return X86(min_ps)(high, x); }
#else
WORD vf32 at_least(vf32 x, vf32 low) { return f32_max(x, low); }
WORD vf32 at_most(vf32 x, vf32 high) { return f32_min(x, high); }
#endif

WORD vf32 f32_times(vf32 x, float factor) { return f32_mul(x, f32_splat(factor)); }
WORD vf32 f32_plus(vf32 x, float term) { return f32_add(x, f32_splat(term)); }
WORD vint f32_is_negative(vf32 x) { return f32_gt(f32_splat(0), x); }
WORD vf32 f32_where(vint mask, vf32 x) { return f32_from_bits(v_and(mask, f32_bits(x))); }
WORD vf32 f32_minus_abs(vf32 x) { return f32_from_bits(v_or(f32_bits(x), i32_splat(INT32_MIN))); }
