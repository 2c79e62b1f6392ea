#pragma once

WORD vf64 f64_load_f32(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
WORD vint i64_load_i32(const void *p) { return _mm256_cvtepi32_epi64(_mm_loadu_si128(p)); }
WORD vint i32_rank_f32(vint a) { return _mm256_sign_epi32(v_and(a, i32_splat(INT32_MAX)), a); }

WORD vint v_swap_blocks(vint a, int distance) {
  (void)distance;
  return _mm256_permute2x128_si256(a, a, 0x01);
}
WORD vint v_last_block(vint a) { return _mm256_permute2x128_si256(a, a, 0x11); }
WORD vint v_previous_block(vint a) { return _mm256_permute2x128_si256(a, a, 0x08); }
