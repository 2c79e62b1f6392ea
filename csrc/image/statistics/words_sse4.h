#pragma once

WORD vf64 f64_load_f32(const float *p) {
  return _mm_cvtps_pd((vf32)_mm_loadl_epi64((const void *)p));
}
WORD vint i64_load_i32(const void *p) { return _mm_cvtepi32_epi64(_mm_loadl_epi64(p)); }
WORD vint i32_rank_f32(vint a) { return _mm_sign_epi32(v_and(a, i32_splat(INT32_MAX)), a); }
