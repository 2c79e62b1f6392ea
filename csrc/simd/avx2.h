// The vocabulary on AVX2 with FMA.
#pragma once

#include <immintrin.h>

#define WORD PC_INLINE
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#define X86_BITS(name) _mm256_##name##_si256

typedef __m256i vint;
typedef __m256 vf32;
typedef __m256d vf64;

WORD vint v_load_block(const void *p) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(p)); }
WORD void v_store_block(void *p, vint a) { _mm_storeu_si128(p, _mm256_castsi256_si128(a)); }
WORD vint i16_load_u8(const void *p) { return _mm256_cvtepu8_epi16(_mm_loadu_si128(p)); }
WORD vint i32_load_u8(const void *p) { return _mm256_cvtepu8_epi32(_mm_loadl_epi64(p)); }
WORD vint i32_load_u16(const void *p) { return _mm256_cvtepu16_epi32(_mm_loadu_si128(p)); }
WORD vint i32_load_i16(const void *p) { return _mm256_cvtepi16_epi32(_mm_loadu_si128(p)); }

WORD vint v_order(vint a) { return _mm256_permute4x64_epi64(a, 0xD8); }
WORD vint v_spread(vint a) { return v_order(a); }
WORD vint u8_from_i32(vint a, vint b, vint c, vint d) {
  const vint bytes = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

WORD vint f32_eq(vf32 a, vf32 b) { return (vint)_mm256_cmp_ps(a, b, _CMP_EQ_OQ); }
WORD vint f32_gt(vf32 a, vf32 b) { return (vint)_mm256_cmp_ps(a, b, _CMP_GT_OQ); }
WORD vint f32_ge(vf32 a, vf32 b) { return (vint)_mm256_cmp_ps(a, b, _CMP_GE_OQ); }
WORD vint f64_eq(vf64 a, vf64 b) { return (vint)_mm256_cmp_pd(a, b, _CMP_EQ_OQ); }
WORD vint f64_gt(vf64 a, vf64 b) { return (vint)_mm256_cmp_pd(a, b, _CMP_GT_OQ); }
WORD vint f64_ge(vf64 a, vf64 b) { return (vint)_mm256_cmp_pd(a, b, _CMP_GE_OQ); }
PC_INLINE vint f32_unordered(vf32 a, vf32 b) { return (vint)_mm256_cmp_ps(a, b, _CMP_UNORD_Q); }
PC_INLINE vint f64_unordered(vf64 a, vf64 b) { return (vint)_mm256_cmp_pd(a, b, _CMP_UNORD_Q); }

WORD vf32 f32_fma(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
WORD vf64 f64_fma(vf64 a, vf64 b, vf64 c) { return _mm256_fmadd_pd(a, b, c); }

WORD vf32 f32_from_f64(vf64 a, vf64 b) {
  return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}
WORD vf64 f64_from_i32_low(vint a) { return _mm256_cvtepi32_pd(_mm256_castsi256_si128(a)); }
WORD vf64 f64_from_i32_high(vint a) { return _mm256_cvtepi32_pd(_mm256_extracti128_si256(a, 1)); }
WORD vf64 f64_from_f32_low(vf32 a) { return _mm256_cvtps_pd(_mm256_castps256_ps128(a)); }
WORD vf64 f64_from_f32_high(vf32 a) { return _mm256_cvtps_pd(_mm256_extractf128_ps(a, 1)); }
WORD vint i32_round_f64(vf64 a, vf64 b) {
  return _mm256_set_m128i(_mm256_cvtpd_epi32(b), _mm256_cvtpd_epi32(a));
}

#include "simd/x86_blends.h"

#include "simd/x86.h"
