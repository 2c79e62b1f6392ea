#pragma once

WORD vf64 f64_load_f32(const float *p) { return vcvt_f64_f32(vld1_f32(p)); }
WORD vint i64_load_i32(const void *p) { return (vint)vmovl_s32(vld1_s32(p)); }
WORD vint i32_rank_f32(vint a) {
  return v_select(i32_sign(a), i32_sub(i32_splat(INT32_MIN), a), a);
}
