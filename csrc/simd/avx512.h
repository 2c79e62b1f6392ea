// The vocabulary on AVX-512 with BW, DQ and VL. Only `u8_translate` needs VBMI.
#pragma once

#include <immintrin.h>

#define WORD PC_INLINE
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#define X86_BITS(name) _mm512_##name##_si512

typedef __m512i vint;
typedef __m512 vf32;
typedef __m512d vf64;

WORD vint v_load_block(const void *p) { return _mm512_broadcast_i32x4(_mm_loadu_si128(p)); }
WORD void v_store_block(void *p, vint a) { _mm_storeu_si128(p, _mm512_castsi512_si128(a)); }
WORD vint i16_load_u8(const void *p) { return _mm512_cvtepu8_epi16(_mm256_loadu_si256(p)); }
WORD vint i32_load_u8(const void *p) { return _mm512_cvtepu8_epi32(_mm_loadu_si128(p)); }
WORD vint i32_load_u16(const void *p) { return _mm512_cvtepu16_epi32(_mm256_loadu_si256(p)); }
WORD vint i32_load_i16(const void *p) { return _mm512_cvtepi16_epi32(_mm256_loadu_si256(p)); }

WORD vint v_order(vint a) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), a);
}
WORD vint v_spread(vint a) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), a);
}
WORD vint u8_from_i32(vint a, vint b, vint c, vint d) {
  const vint bytes = _mm512_packus_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));
  const vint order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm512_permutexvar_epi32(order, bytes);
}
WORD vint u8_translate(const void *table, vint a) {
  const __m512i_u *rows = table;
  return _mm512_mask_blend_epi8(_mm512_movepi8_mask(a),
                                _mm512_permutex2var_epi8(rows[0], a, rows[1]),
                                _mm512_permutex2var_epi8(rows[2], a, rows[3]));
}

WORD bool v_any(vint a) { return _mm512_test_epi32_mask(a, a); }
PC_INLINE vint select_by_sign(vint sign, vint a, vint b) {
  return _mm512_mask_blend_epi32(_mm512_movepi32_mask(sign), b, a);
}
PC_INLINE vint evens_and_odds(vint even, vint odd) {
  return _mm512_mask_blend_epi32(0xAAAA, even, odd);
}

#define F32_COMPARE(a, b, predicate) _mm512_movm_epi32(_mm512_cmp_ps_mask(a, b, predicate))
#define F64_COMPARE(a, b, predicate) _mm512_movm_epi64(_mm512_cmp_pd_mask(a, b, predicate))

WORD vint u8_eq(vint a, vint b) { return _mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a, b)); }
WORD vint u8_gt(vint a, vint b) { return _mm512_movm_epi8(_mm512_cmpgt_epu8_mask(a, b)); }
WORD vint i16_eq(vint a, vint b) { return _mm512_movm_epi16(_mm512_cmpeq_epi16_mask(a, b)); }
WORD vint i16_gt(vint a, vint b) { return _mm512_movm_epi16(_mm512_cmpgt_epi16_mask(a, b)); }
WORD vint i32_eq(vint a, vint b) { return _mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a, b)); }
WORD vint i32_gt(vint a, vint b) { return _mm512_movm_epi32(_mm512_cmpgt_epi32_mask(a, b)); }
WORD vint f32_eq(vf32 a, vf32 b) { return F32_COMPARE(a, b, _CMP_EQ_OQ); }
WORD vint f32_gt(vf32 a, vf32 b) { return F32_COMPARE(a, b, _CMP_GT_OQ); }
WORD vint f32_ge(vf32 a, vf32 b) { return F32_COMPARE(a, b, _CMP_GE_OQ); }
WORD vint f64_eq(vf64 a, vf64 b) { return F64_COMPARE(a, b, _CMP_EQ_OQ); }
WORD vint f64_gt(vf64 a, vf64 b) { return F64_COMPARE(a, b, _CMP_GT_OQ); }
WORD vint f64_ge(vf64 a, vf64 b) { return F64_COMPARE(a, b, _CMP_GE_OQ); }
PC_INLINE vint f32_unordered(vf32 a, vf32 b) { return F32_COMPARE(a, b, _CMP_UNORD_Q); }
PC_INLINE vint f64_unordered(vf64 a, vf64 b) { return F64_COMPARE(a, b, _CMP_UNORD_Q); }

WORD vf32 f32_floor(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_FLOOR); }
WORD vf32 f32_trunc(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TRUNC); }
WORD vf32 f32_round(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_NINT); }
WORD vf64 f64_floor(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_FLOOR); }
WORD vf64 f64_trunc(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_TRUNC); }
WORD vf64 f64_round(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_NINT); }
WORD vf32 f32_rsqrt_estimate(vf32 a) { return _mm512_rsqrt14_ps(a); }
WORD vf32 f32_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
WORD vf64 f64_fma(vf64 a, vf64 b, vf64 c) { return _mm512_fmadd_pd(a, b, c); }

WORD vf32 f32_from_f64(vf64 a, vf64 b) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}
WORD vf64 f64_from_i32_low(vint a) { return _mm512_cvtepi32_pd(_mm512_castsi512_si256(a)); }
WORD vf64 f64_from_i32_high(vint a) { return _mm512_cvtepi32_pd(_mm512_extracti32x8_epi32(a, 1)); }
WORD vf64 f64_from_f32_low(vf32 a) { return _mm512_cvtps_pd(_mm512_castps512_ps256(a)); }
WORD vf64 f64_from_f32_high(vf32 a) { return _mm512_cvtps_pd(_mm512_extractf32x8_ps(a, 1)); }
WORD vint i32_round_f64(vf64 a, vf64 b) {
  return _mm512_inserti32x8(_mm512_castsi256_si512(_mm512_cvtpd_epi32(a)), _mm512_cvtpd_epi32(b),
                            1);
}

#include "simd/x86.h"
