// The vocabulary on SSE4.1.
#pragma once

#include <smmintrin.h>

#define WORD PC_INLINE
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#define X86_BITS(name) _mm_##name##_si128

typedef __m128i vint;
typedef __m128 vf32;
typedef __m128d vf64;

WORD vint v_load_block(const void *p) { return _mm_loadu_si128(p); }
WORD void v_store_block(void *p, vint a) { _mm_storeu_si128(p, a); }
WORD vint i16_load_u8(const void *p) { return _mm_cvtepu8_epi16(_mm_loadl_epi64(p)); }
WORD vint i32_load_u16(const void *p) { return _mm_cvtepu16_epi32(_mm_loadl_epi64(p)); }
WORD vint i32_load_i16(const void *p) { return _mm_cvtepi16_epi32(_mm_loadl_epi64(p)); }
WORD vint i32_load_u8(const void *p) {
  int32_t bytes;
  memcpy(&bytes, p, 4);
  return _mm_cvtepu8_epi32(_mm_cvtsi32_si128(bytes));
}

WORD vint v_order(vint a) { return a; }
WORD vint v_spread(vint a) { return a; }
WORD vint u8_from_i32(vint a, vint b, vint c, vint d) {
  return _mm_packus_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
}

WORD vint f32_eq(vf32 a, vf32 b) { return (vint)_mm_cmpeq_ps(a, b); }
WORD vint f32_gt(vf32 a, vf32 b) { return (vint)_mm_cmpgt_ps(a, b); }
WORD vint f32_ge(vf32 a, vf32 b) { return (vint)_mm_cmpge_ps(a, b); }
WORD vint f64_eq(vf64 a, vf64 b) { return (vint)_mm_cmpeq_pd(a, b); }
WORD vint f64_gt(vf64 a, vf64 b) { return (vint)_mm_cmpgt_pd(a, b); }
WORD vint f64_ge(vf64 a, vf64 b) { return (vint)_mm_cmpge_pd(a, b); }
PC_INLINE vint f32_unordered(vf32 a, vf32 b) { return (vint)_mm_cmpunord_ps(a, b); }
PC_INLINE vint f64_unordered(vf64 a, vf64 b) { return (vint)_mm_cmpunord_pd(a, b); }

WORD vf32 f32_fma(vf32 a, vf32 b, vf32 c) { return _mm_add_ps(_mm_mul_ps(a, b), c); }
WORD vf64 f64_fma(vf64 a, vf64 b, vf64 c) { return _mm_add_pd(_mm_mul_pd(a, b), c); }

WORD vf32 f32_from_f64(vf64 a, vf64 b) { return _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b)); }
WORD vf64 f64_from_i32_low(vint a) { return _mm_cvtepi32_pd(a); }
WORD vf64 f64_from_i32_high(vint a) { return _mm_cvtepi32_pd(_mm_unpackhi_epi64(a, a)); }
WORD vf64 f64_from_f32_low(vf32 a) { return _mm_cvtps_pd(a); }
WORD vf64 f64_from_f32_high(vf32 a) { return _mm_cvtps_pd(_mm_movehl_ps(a, a)); }
WORD vint i32_round_f64(vf64 a, vf64 b) {
  return _mm_unpacklo_epi64(_mm_cvtpd_epi32(a), _mm_cvtpd_epi32(b));
}

#include "simd/x86_blends.h"

#include "simd/x86.h"
