// The words that SSE4 and AVX2 spell alike, and for which AVX-512 has mask registers or other
// names.
#pragma once

PC_INLINE vint flip_top_bits(vint a) { return X86_BITS(xor)(a, X86(set1_epi8)(-128)); }

WORD bool v_any(vint a) { return !X86_BITS(testz)(a, a); }
WORD vint u8_eq(vint a, vint b) { return X86(cmpeq_epi8)(a, b); }
WORD vint u8_gt(vint a, vint b) { return X86(cmpgt_epi8)(flip_top_bits(a), flip_top_bits(b)); }
WORD vint i16_eq(vint a, vint b) { return X86(cmpeq_epi16)(a, b); }
WORD vint i16_gt(vint a, vint b) { return X86(cmpgt_epi16)(a, b); }
WORD vint i32_eq(vint a, vint b) { return X86(cmpeq_epi32)(a, b); }
WORD vint i32_gt(vint a, vint b) { return X86(cmpgt_epi32)(a, b); }

WORD vf32 f32_floor(vf32 a) { return X86(floor_ps)(a); }
WORD vf32 f32_trunc(vf32 a) { return X86(round_ps)(a, _MM_FROUND_TRUNC); }
WORD vf32 f32_round(vf32 a) { return X86(round_ps)(a, _MM_FROUND_NINT); }
WORD vf64 f64_floor(vf64 a) { return X86(floor_pd)(a); }
WORD vf64 f64_trunc(vf64 a) { return X86(round_pd)(a, _MM_FROUND_TRUNC); }
WORD vf64 f64_round(vf64 a) { return X86(round_pd)(a, _MM_FROUND_NINT); }
WORD vf32 f32_rsqrt_estimate(vf32 a) { return X86(rsqrt_ps)(a); }

// Chooses by the sign of each 32-bit lane.
PC_INLINE vint select_by_sign(vint sign, vint a, vint b) {
  return (vint)X86(blendv_ps)((vf32)b, (vf32)a, (vf32)sign);
}
PC_INLINE vint evens_and_odds(vint even, vint odd) { return X86(blend_epi16)(even, odd, 0xCC); }

// The shuffle reads the low four bits and the top one; blends choose by the other three.
WORD vint u8_translate(const void *table, vint a) {
  const char *rows = table;
  const vint high = flip_top_bits(a);
  vint found[8];
#pragma GCC unroll 8
  for (int k = 0; k < 8; k++)
    found[k] = X86_BITS(or)(X86(shuffle_epi8)(v_load_block(rows + 16 * k), a),
                            X86(shuffle_epi8)(v_load_block(rows + 128 + 16 * k), high));
  for (int k = 0; k < 4; k++)
    found[k] = X86(blendv_epi8)(found[k], found[k + 4], X86(slli_epi16)(a, 1));
  for (int k = 0; k < 2; k++)
    found[k] = X86(blendv_epi8)(found[k], found[k + 2], X86(slli_epi16)(a, 2));
  return X86(blendv_epi8)(found[0], found[1], X86(slli_epi16)(a, 3));
}
