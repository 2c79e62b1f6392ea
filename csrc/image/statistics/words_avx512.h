#pragma once

WORD vf64 f64_load_f32(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
WORD vint i64_load_i32(const void *p) { return _mm512_cvtepi32_epi64(_mm256_loadu_si256(p)); }
WORD vint i32_rank_f32(vint a) {
  return _mm512_mask_sub_epi32(a, _mm512_movepi32_mask(a), i32_splat(INT32_MIN), a);
}

WORD vint v_swap_blocks(vint a, int distance) {
  return distance == 16 ? _mm512_shuffle_i64x2(a, a, 0xB1) : _mm512_shuffle_i64x2(a, a, 0x4E);
}
