// The normal distribution's tail in float32, and gelu, which is built on it.
#pragma once

#include "math/exponentials.h"

#if VECTOR_BYTES == 64
#include "math/normal_avx512.h"
#endif

PC_INLINE reals bell_of(reals x) { return exp_to_64(x * -0.5f * x); }

// erfc(|x| / sqrt(2)) / 2, which 1 - erf would round away.
PC_INLINE reals normal_tail(reals x) {
  static const real series[] = {0.025084702f, -0.14956246f, 0.28909492f, -0.19734713f, 0.19562984f,
                                0.035679094f, 0.10300327f,  0.09862714f, 0.09979061f};
  const reals t = 4 / (magnitude_of(x) + 4);
  return PLAIN_SERIES(t, series) * (t * bell_of(x));
}

// The bounds keep an infinity from meeting a zero.
PC_INLINE reals gelu_anywhere(reals x) {
  return multiply_add(no_less((reals)((words)x | SIGN_BIT), -16), normal_tail(x), no_less(x, 0));
}

PC_INLINE reals gelu_slope_anywhere(reals x) {
  const reals tail = normal_tail(x), finite = no_more(no_less(x, -128), 128);
  return multiply_add(finite * 0.398942280f, bell_of(x), choose((words)(x < 0), tail, 1 - tail));
}

// The approximation (1 + tanh(u)) / 2 of the distribution is the sigmoid of 2u, which this gives.
PC_INLINE reals normal_logit(reals x) {
  return x * multiply_add(x * x, all(0.0713548163f), all(1.59576912f));
}

#if VECTOR_BYTES == 64
// Above the tables' range the tail is too small to matter. Below it the tail is the whole result,
// so those lanes use the general formula.
PC_INLINE reals gelu_from_tables(reals x, bool as_slope) {
  const piecewise *pieces = as_slope ? &GELU_SLOPE_PIECES : &NORMAL_TAIL_PIECES;
  const real reach = reach_of(pieces);
  const reals size = no_more(magnitude_of(x), reach), tail = piecewise_at(pieces, size);
  const reals near = as_slope
                         ? _mm512_mask_sub_ps(tail, _mm512_cmple_ps_mask(all(0), x), all(1), tail)
                         : _mm512_fnmadd_ps(size, tail, no_less(x, 0));
  const __mmask16 is_far = _mm512_cmplt_ps_mask(x, all(-reach));
  if (__builtin_expect(!is_far, 1))
    return near;
  return _mm512_mask_mov_ps(near, is_far, as_slope ? gelu_slope_anywhere(x) : gelu_anywhere(x));
}

PC_INLINE reals gelu_of(reals x) { return gelu_from_tables(x, false); }
PC_INLINE reals gelu_slope(reals x) { return gelu_from_tables(x, true); }
#else
PC_INLINE reals gelu_of(reals x) { return gelu_anywhere(x); }
PC_INLINE reals gelu_slope(reals x) { return gelu_slope_anywhere(x); }
#endif
