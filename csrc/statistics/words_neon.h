#pragma once

WORD vf64 f64_load_f32(const float *p) { return vcvt_f64_f32(vld1_f32(p)); }
WORD vint i32_rank_f32(vint a) {
  return v_select(i32_sign(a), i32_sub(i32_splat(INT32_MIN), a), a);
}
WORD vint u8_sum_pairs(vint a) { return (vint)vpaddlq_u8(a); }
WORD vint i16_sum_pairs(vint a) { return (vint)vpaddlq_s16(S16(a)); }
