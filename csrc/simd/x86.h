// The words that all x86 widths spell alike. X86(name) and X86_BITS(name) give the intrinsic for
// the vector's width.
#pragma once

WORD vint v_load(const void *p) { return X86_BITS(loadu)(p); }
WORD vf32 f32_load(const void *p) { return X86(loadu_ps)(p); }
WORD vf64 f64_load(const void *p) { return X86(loadu_pd)(p); }
WORD void v_store(void *p, vint a) { X86_BITS(storeu)(p, a); }
WORD void f32_store(void *p, vf32 a) { X86(storeu_ps)(p, a); }
WORD void f64_store(void *p, vf64 a) { X86(storeu_pd)(p, a); }
WORD void v_stream(void *p, vint a) { X86_BITS(stream)(p, a); }
WORD void v_fence(void) { _mm_sfence(); }

WORD vint u8_splat(uint8_t x) { return X86(set1_epi8)((char)x); }
WORD vint i16_splat(int16_t x) { return X86(set1_epi16)(x); }
WORD vint i32_splat(int32_t x) { return X86(set1_epi32)(x); }
WORD vf32 f32_splat(float x) { return X86(set1_ps)(x); }
WORD vf64 f64_splat(double x) { return X86(set1_pd)(x); }

WORD vint v_and(vint a, vint b) { return X86_BITS (and)(a, b); }
WORD vint v_or(vint a, vint b) { return X86_BITS(or)(a, b); }
WORD vint v_xor(vint a, vint b) { return X86_BITS(xor)(a, b); }
WORD vint v_clear(vint a, vint b) { return X86_BITS(andnot)(b, a); }
WORD vint v_select(vint mask, vint a, vint b) {
#ifdef PC_AVX512 // where GCC 12 swaps the sides of a byte blend whose mask is inverted
  return X86(ternarylogic_epi32)(mask, a, b, 0xCA);
#else
  return X86(blendv_epi8)(b, a, mask);
#endif
}
WORD vint f32_bits(vf32 a) { return (vint)a; }
WORD vint f64_bits(vf64 a) { return (vint)a; }
WORD vf32 f32_from_bits(vint a) { return (vf32)a; }
WORD vf64 f64_from_bits(vint a) { return (vf64)a; }

WORD vint u8_add(vint a, vint b) { return X86(add_epi8)(a, b); }
WORD vint u8_sub(vint a, vint b) { return X86(sub_epi8)(a, b); }
WORD vint u8_add_sat(vint a, vint b) { return X86(adds_epu8)(a, b); }
WORD vint u8_sub_sat(vint a, vint b) { return X86(subs_epu8)(a, b); }
WORD vint u8_min(vint a, vint b) { return X86(min_epu8)(a, b); }
WORD vint u8_max(vint a, vint b) { return X86(max_epu8)(a, b); }
WORD vint u8_absdiff(vint a, vint b) { return u8_sub(u8_max(a, b), u8_min(a, b)); }

WORD vint i16_add(vint a, vint b) { return X86(add_epi16)(a, b); }
WORD vint i16_sub(vint a, vint b) { return X86(sub_epi16)(a, b); }
WORD vint i16_add_sat(vint a, vint b) { return X86(adds_epi16)(a, b); }
WORD vint i16_sub_sat(vint a, vint b) { return X86(subs_epi16)(a, b); }
WORD vint u16_add_sat(vint a, vint b) { return X86(adds_epu16)(a, b); }
WORD vint u16_sub_sat(vint a, vint b) { return X86(subs_epu16)(a, b); }
WORD vint i16_mul(vint a, vint b) { return X86(mullo_epi16)(a, b); }
WORD vint u16_mulhi(vint a, vint b) { return X86(mulhi_epu16)(a, b); }
WORD vint i16_mul_q15(vint a, vint b) { return X86(mulhrs_epi16)(a, b); }
WORD vint i16_min(vint a, vint b) { return X86(min_epi16)(a, b); }
WORD vint i16_max(vint a, vint b) { return X86(max_epi16)(a, b); }
WORD vint u16_min(vint a, vint b) { return X86(min_epu16)(a, b); }
WORD vint u16_max(vint a, vint b) { return X86(max_epu16)(a, b); }
WORD vint i16_abs(vint a) { return X86(abs_epi16)(a); }
WORD vint i16_shl(vint a, int count) { return X86(slli_epi16)(a, count); }
WORD vint i16_shr(vint a, int count) { return X86(srai_epi16)(a, count); }
WORD vint u16_shr(vint a, int count) { return X86(srli_epi16)(a, count); }

WORD vint i32_add(vint a, vint b) { return X86(add_epi32)(a, b); }
WORD vint i32_sub(vint a, vint b) { return X86(sub_epi32)(a, b); }
WORD vint i32_mul(vint a, vint b) { return X86(mullo_epi32)(a, b); }
WORD vint i32_min(vint a, vint b) { return X86(min_epi32)(a, b); }
WORD vint i32_max(vint a, vint b) { return X86(max_epi32)(a, b); }
WORD vint u32_min(vint a, vint b) { return X86(min_epu32)(a, b); }
WORD vint i32_abs(vint a) { return X86(abs_epi32)(a); }
WORD vint i32_shl(vint a, int count) { return X86(slli_epi32)(a, count); }
WORD vint i32_shr(vint a, int count) { return X86(srai_epi32)(a, count); }
WORD vint u32_shr(vint a, int count) { return X86(srli_epi32)(a, count); }

// Where the sign of `overflow` is set, the limit on a's side.
PC_INLINE vint saturate_where(vint overflow, vint a, vint wrapped) {
  const vint limit = v_xor(i32_shr(a, 31), i32_splat(INT32_MAX));
  return select_by_sign(overflow, limit, wrapped);
}
WORD vint i32_add_sat(vint a, vint b) {
  const vint sum = i32_add(a, b);
  return saturate_where(v_clear(v_xor(a, sum), v_xor(a, b)), a, sum);
}
WORD vint i32_sub_sat(vint a, vint b) {
  const vint difference = i32_sub(a, b);
  return saturate_where(v_and(v_xor(a, difference), v_xor(a, b)), a, difference);
}

PC_INLINE vint odd_lanes(vint a) { return X86(srli_epi64)(a, 32); }
PC_INLINE vint high_halves(vint even, vint odd) { return evens_and_odds(odd_lanes(even), odd); }
WORD vint i32_mulhi(vint a, vint b) {
  return high_halves(X86(mul_epi32)(a, b), X86(mul_epi32)(odd_lanes(a), odd_lanes(b)));
}
WORD vint u32_mulhi(vint a, vint b) {
  return high_halves(X86(mul_epu32)(a, b), X86(mul_epu32)(odd_lanes(a), odd_lanes(b)));
}

WORD vint i16_dot(vint a, vint b) { return X86(madd_epi16)(a, b); }

WORD vint u8_zip0(vint a, vint b) { return X86(unpacklo_epi8)(a, b); }
WORD vint u8_zip1(vint a, vint b) { return X86(unpackhi_epi8)(a, b); }
WORD vint i16_zip0(vint a, vint b) { return X86(unpacklo_epi16)(a, b); }
WORD vint i16_zip1(vint a, vint b) { return X86(unpackhi_epi16)(a, b); }
WORD vint i32_evens(vint a, vint b) { return (vint)X86(shuffle_ps)((vf32)a, (vf32)b, 0x88); }
WORD vint i32_odds(vint a, vint b) { return (vint)X86(shuffle_ps)((vf32)a, (vf32)b, 0xDD); }
WORD vint u8_mul_wide0(vint a, vint b) {
  return i16_mul(u8_zip0(a, u8_splat(0)), u8_zip0(b, u8_splat(0)));
}
WORD vint u8_mul_wide1(vint a, vint b) {
  return i16_mul(u8_zip1(a, u8_splat(0)), u8_zip1(b, u8_splat(0)));
}
WORD vint u8_weigh_pairs(vint a, int even, int odd) {
  return X86(maddubs_epi16)(a, i16_splat(even | odd << 8));
}
WORD vint u8_sum_pairs(vint a) { return u8_weigh_pairs(a, 1, 1); }
WORD vint i16_sum_pairs(vint a) { return i16_dot(a, i16_splat(1)); }
WORD vint u8_weigh0(vint a, vint b, int wa, int wb) {
  return u8_weigh_pairs(u8_zip0(a, b), wa, wb);
}
WORD vint u8_weigh1(vint a, vint b, int wa, int wb) {
  return u8_weigh_pairs(u8_zip1(a, b), wa, wb);
}
WORD vint i16_mul_wide0(vint a, vint b) { return i16_zip0(i16_mul(a, b), X86(mulhi_epi16)(a, b)); }
WORD vint i16_mul_wide1(vint a, vint b) { return i16_zip1(i16_mul(a, b), X86(mulhi_epi16)(a, b)); }
WORD vint u16_mul_wide0(vint a, vint b) { return i16_zip0(i16_mul(a, b), u16_mulhi(a, b)); }
WORD vint u16_mul_wide1(vint a, vint b) { return i16_zip1(i16_mul(a, b), u16_mulhi(a, b)); }
WORD vint u8_pack_i16(vint a, vint b) { return X86(packus_epi16)(a, b); }
WORD vint u8_pack_div255(vint a, vint b) {
  return u8_pack_i16(u16_mulhi(a, i16_splat(257)), u16_mulhi(b, i16_splat(257)));
}
WORD vint i16_pack_i32(vint a, vint b) { return X86(packs_epi32)(a, b); }
WORD vint u16_pack_i32(vint a, vint b) { return X86(packus_epi32)(a, b); }
WORD vint u8_pack_masks(vint a, vint b) { return X86(packs_epi16)(a, b); }
WORD vint u8_lookup(vint table, vint index) { return X86(shuffle_epi8)(table, index); }

// The multiply-add takes unsigned weights and signed values, so those are moved down by 128.
WORD vint u8_mix(vint a, vint b, vint weight) {
  const vint x = v_xor(a, u8_splat(128)), y = v_xor(b, u8_splat(128));
  const vint rest = v_xor(weight, u8_splat(255)), bias = i16_splat(INT16_MIN);
  return u8_pack_div255(i16_add(X86(maddubs_epi16)(u8_zip0(weight, rest), u8_zip0(x, y)), bias),
                        i16_add(X86(maddubs_epi16)(u8_zip1(weight, rest), u8_zip1(x, y)), bias));
}

// The instructions return their second operand for a NaN or two zeros, so ask both ways round.
WORD vf32 f32_min(vf32 a, vf32 b) { return X86(or_ps)(X86(min_ps)(a, b), X86(min_ps)(b, a)); }
WORD vf64 f64_min(vf64 a, vf64 b) { return X86(or_pd)(X86(min_pd)(a, b), X86(min_pd)(b, a)); }
WORD vf32 f32_max(vf32 a, vf32 b) {
  return X86(or_ps)(X86(and_ps)(X86(max_ps)(a, b), X86(max_ps)(b, a)), (vf32)f32_unordered(a, b));
}
WORD vf64 f64_max(vf64 a, vf64 b) {
  return X86(or_pd)(X86(and_pd)(X86(max_pd)(a, b), X86(max_pd)(b, a)), (vf64)f64_unordered(a, b));
}

WORD vf32 f32_add(vf32 a, vf32 b) { return X86(add_ps)(a, b); }
WORD vf32 f32_sub(vf32 a, vf32 b) { return X86(sub_ps)(a, b); }
WORD vf32 f32_mul(vf32 a, vf32 b) { return X86(mul_ps)(a, b); }
WORD vf32 f32_div(vf32 a, vf32 b) { return X86(div_ps)(a, b); }
WORD vf32 f32_sqrt(vf32 a) { return X86(sqrt_ps)(a); }
WORD vf32 f32_abs(vf32 a) { return X86(andnot_ps)(f32_splat(-0.f), a); }

WORD vf64 f64_add(vf64 a, vf64 b) { return X86(add_pd)(a, b); }
WORD vf64 f64_sub(vf64 a, vf64 b) { return X86(sub_pd)(a, b); }
WORD vf64 f64_mul(vf64 a, vf64 b) { return X86(mul_pd)(a, b); }
WORD vf64 f64_div(vf64 a, vf64 b) { return X86(div_pd)(a, b); }
WORD vf64 f64_sqrt(vf64 a) { return X86(sqrt_pd)(a); }
WORD vf64 f64_abs(vf64 a) { return X86(andnot_pd)(f64_splat(-0.), a); }

WORD vf32 f32_from_i32(vint a) { return X86(cvtepi32_ps)(a); }
WORD vint i32_round_f32(vf32 a) { return X86(cvtps_epi32)(a); }
WORD vint i32_trunc_f32(vf32 a) { return X86(cvttps_epi32)(a); }

// The instructions give INT32_MIN for NaN and for overflow on either side.
WORD vint i32_from_f32(vf32 a) {
  return v_clear(v_xor(i32_round_f32(a), f32_ge(a, f32_splat(0x1p31f))), f32_unordered(a, a));
}
PC_INLINE vf64 below_overflow(vf64 a) {
  return X86(min_pd)((vf64)v_clear((vint)a, f64_unordered(a, a)), f64_splat(INT32_MAX));
}
WORD vint i32_from_f64(vf64 a, vf64 b) {
  return i32_round_f64(below_overflow(a), below_overflow(b));
}
