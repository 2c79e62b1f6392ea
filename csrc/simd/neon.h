// The vocabulary on AArch64 NEON.
#pragma once

#include <arm_neon.h>

#define WORD PC_INLINE
#define VECTOR_BYTES 16

typedef uint8x16_t vint;
typedef float32x4_t vf32;
typedef float64x2_t vf64;

// GCC takes a fused product to read memory, since it reads the rounding mode. It would then store a
// loop's array of sums at every step.
#if __has_builtin(__builtin_aarch64_fmav4sf) && __has_builtin(__builtin_aarch64_fmav2df)
__attribute__((const)) __typeof__(__builtin_aarch64_fmav4sf) __builtin_aarch64_fmav4sf;
__attribute__((const)) __typeof__(__builtin_aarch64_fmav2df) __builtin_aarch64_fmav2df;
#endif

#define U16(a) vreinterpretq_u16_u8(a)
#define S16(a) vreinterpretq_s16_u8(a)
#define U32(a) vreinterpretq_u32_u8(a)
#define S32(a) vreinterpretq_s32_u8(a)

WORD vint v_load(const void *p) { return vld1q_u8(p); }
WORD vint v_load_block(const void *p) { return vld1q_u8(p); }
WORD vf32 f32_load(const void *p) { return vld1q_f32(p); }
WORD vf64 f64_load(const void *p) { return vld1q_f64(p); }
WORD vint i16_load_u8(const void *p) { return (vint)vmovl_u8(vld1_u8(p)); }
WORD vint i32_load_u16(const void *p) { return (vint)vmovl_u16(vld1_u16(p)); }
WORD vint i32_load_i16(const void *p) { return (vint)vmovl_s16(vld1_s16(p)); }
WORD vint i32_load_u8(const void *p) {
  const uint32x4_t places = {0xffffff00, 0xffffff01, 0xffffff02, 0xffffff03};
  float bytes;
  memcpy(&bytes, p, 4);
  vint lanes; // an intrinsic would fill the table's other lanes first
  __asm__("tbl %0.16b, {%1.16b}, %2.16b" : "=w"(lanes) : "w"(bytes), "w"(places));
  return lanes;
}
WORD void v_store(void *p, vint a) { vst1q_u8(p, a); }
WORD void v_store_block(void *p, vint a) { vst1q_u8(p, a); }
WORD void f32_store(void *p, vf32 a) { vst1q_f32(p, a); }
WORD void f64_store(void *p, vf64 a) { vst1q_f64(p, a); }
// Arm's cores notice a stream of whole lines by themselves.
WORD void v_stream(void *p, vint a) { vst1q_u8(p, a); }
WORD void v_fence(void) {}

WORD vint u8_splat(uint8_t x) { return vdupq_n_u8(x); }
WORD vint i16_splat(int16_t x) { return (vint)vdupq_n_s16(x); }
WORD vint i32_splat(int32_t x) { return (vint)vdupq_n_s32(x); }
WORD vf32 f32_splat(float x) { return vdupq_n_f32(x); }
WORD vf64 f64_splat(double x) { return vdupq_n_f64(x); }

WORD vint v_and(vint a, vint b) { return vandq_u8(a, b); }
WORD vint v_or(vint a, vint b) { return vorrq_u8(a, b); }
WORD vint v_xor(vint a, vint b) { return veorq_u8(a, b); }
WORD vint v_clear(vint a, vint b) { return vbicq_u8(a, b); }
WORD vint v_select(vint mask, vint a, vint b) { return vbslq_u8(mask, a, b); }
WORD bool v_any(vint a) { return vgetq_lane_u64((uint64x2_t)vpmaxq_u32(U32(a), U32(a)), 0); }
WORD vint f32_bits(vf32 a) { return (vint)a; }
WORD vint f64_bits(vf64 a) { return (vint)a; }
WORD vf32 f32_from_bits(vint a) { return (vf32)a; }
WORD vf64 f64_from_bits(vint a) { return (vf64)a; }

WORD vint u8_add(vint a, vint b) { return vaddq_u8(a, b); }
WORD vint u8_sub(vint a, vint b) { return vsubq_u8(a, b); }
WORD vint u8_add_sat(vint a, vint b) { return vqaddq_u8(a, b); }
WORD vint u8_sub_sat(vint a, vint b) { return vqsubq_u8(a, b); }
WORD vint u8_min(vint a, vint b) { return vminq_u8(a, b); }
WORD vint u8_max(vint a, vint b) { return vmaxq_u8(a, b); }
WORD vint u8_absdiff(vint a, vint b) { return vabdq_u8(a, b); }
WORD vint u8_mix(vint a, vint b, vint weight) {
  const vint rest = vmvnq_u8(weight);
  const uint16x8_t low =
      vmlal_u8(vmull_u8(vget_low_u8(a), vget_low_u8(weight)), vget_low_u8(b), vget_low_u8(rest));
  const uint16x8_t high = vmlal_high_u8(vmull_high_u8(a, weight), b, rest);
  return vraddhn_high_u16(vraddhn_u16(low, vrshrq_n_u16(low, 8)), high, vrshrq_n_u16(high, 8));
}
WORD vint u8_translate(const void *table, vint a) {
  vint found = vqtbl4q_u8(vld1q_u8_x4(table), a);
  for (int first = 64; first < 256; first += 64)
    found =
        vqtbx4q_u8(found, vld1q_u8_x4((const uint8_t *)table + first), u8_sub(a, u8_splat(first)));
  return found;
}
WORD vint u8_eq(vint a, vint b) { return vceqq_u8(a, b); }
WORD vint u8_gt(vint a, vint b) { return vcgtq_u8(a, b); }

WORD vint i16_add(vint a, vint b) { return (vint)vaddq_u16(U16(a), U16(b)); }
WORD vint i16_sub(vint a, vint b) { return (vint)vsubq_u16(U16(a), U16(b)); }
WORD vint i16_add_sat(vint a, vint b) { return (vint)vqaddq_s16(S16(a), S16(b)); }
WORD vint i16_sub_sat(vint a, vint b) { return (vint)vqsubq_s16(S16(a), S16(b)); }
WORD vint u16_add_sat(vint a, vint b) { return (vint)vqaddq_u16(U16(a), U16(b)); }
WORD vint u16_sub_sat(vint a, vint b) { return (vint)vqsubq_u16(U16(a), U16(b)); }
WORD vint i16_mul(vint a, vint b) { return (vint)vmulq_u16(U16(a), U16(b)); }
WORD vint i16_mul_q15(vint a, vint b) { return (vint)vqrdmulhq_s16(S16(a), S16(b)); }
WORD vint i16_min(vint a, vint b) { return (vint)vminq_s16(S16(a), S16(b)); }
WORD vint i16_max(vint a, vint b) { return (vint)vmaxq_s16(S16(a), S16(b)); }
WORD vint u16_min(vint a, vint b) { return (vint)vminq_u16(U16(a), U16(b)); }
WORD vint u16_max(vint a, vint b) { return (vint)vmaxq_u16(U16(a), U16(b)); }
WORD vint i16_abs(vint a) { return (vint)vabsq_s16(S16(a)); }
WORD vint i16_eq(vint a, vint b) { return (vint)vceqq_s16(S16(a), S16(b)); }
WORD vint i16_gt(vint a, vint b) { return (vint)vcgtq_s16(S16(a), S16(b)); }

// The operators take a constant count as an immediate and any other in a register.
WORD vint i16_shl(vint a, int count) { return (vint)(U16(a) << (uint16_t)count); }
WORD vint i16_shr(vint a, int count) { return (vint)(S16(a) >> (int16_t)count); }
WORD vint u16_shr(vint a, int count) { return (vint)(U16(a) >> (uint16_t)count); }
WORD vint i32_shl(vint a, int count) { return (vint)(U32(a) << count); }
WORD vint i32_shr(vint a, int count) { return (vint)(S32(a) >> count); }
WORD vint u32_shr(vint a, int count) { return (vint)(U32(a) >> count); }

WORD vint i32_add(vint a, vint b) { return (vint)vaddq_u32(U32(a), U32(b)); }
WORD vint i32_sub(vint a, vint b) { return (vint)vsubq_u32(U32(a), U32(b)); }
WORD vint i32_add_sat(vint a, vint b) { return (vint)vqaddq_s32(S32(a), S32(b)); }
WORD vint i32_sub_sat(vint a, vint b) { return (vint)vqsubq_s32(S32(a), S32(b)); }
WORD vint i32_mul(vint a, vint b) { return (vint)vmulq_u32(U32(a), U32(b)); }
WORD vint i32_min(vint a, vint b) { return (vint)vminq_s32(S32(a), S32(b)); }
WORD vint i32_max(vint a, vint b) { return (vint)vmaxq_s32(S32(a), S32(b)); }
WORD vint u32_min(vint a, vint b) { return (vint)vminq_u32(U32(a), U32(b)); }
WORD vint i32_abs(vint a) { return (vint)vabsq_s32(S32(a)); }
WORD vint i32_eq(vint a, vint b) { return (vint)vceqq_s32(S32(a), S32(b)); }
WORD vint i32_gt(vint a, vint b) { return (vint)vcgtq_s32(S32(a), S32(b)); }
WORD vint i32_mulhi(vint a, vint b) {
  return (vint)vuzp2q_s32((int32x4_t)vmull_s32(vget_low_s32(S32(a)), vget_low_s32(S32(b))),
                          (int32x4_t)vmull_high_s32(S32(a), S32(b)));
}
WORD vint u32_mulhi(vint a, vint b) {
  return (vint)vuzp2q_u32((uint32x4_t)vmull_u32(vget_low_u32(U32(a)), vget_low_u32(U32(b))),
                          (uint32x4_t)vmull_high_u32(U32(a), U32(b)));
}

WORD vint u8_zip0(vint a, vint b) { return vzip1q_u8(a, b); }
WORD vint u8_zip1(vint a, vint b) { return vzip2q_u8(a, b); }
WORD vint i16_zip0(vint a, vint b) { return (vint)vzip1q_u16(U16(a), U16(b)); }
WORD vint i16_zip1(vint a, vint b) { return (vint)vzip2q_u16(U16(a), U16(b)); }
WORD vint i32_evens(vint a, vint b) { return (vint)vuzp1q_u32(U32(a), U32(b)); }
WORD vint i32_odds(vint a, vint b) { return (vint)vuzp2q_u32(U32(a), U32(b)); }
WORD vint u8_mul_wide0(vint a, vint b) { return (vint)vmull_u8(vget_low_u8(a), vget_low_u8(b)); }
WORD vint u8_mul_wide1(vint a, vint b) { return (vint)vmull_high_u8(a, b); }
// The odd byte's share of the first product is taken off again, which saves masking it.
WORD vint u8_weigh_pairs(vint a, int even, int odd) {
  if (__builtin_constant_p(even * odd) && even * odd == 1)
    return (vint)vpaddlq_u8(a);
  return (vint)(U16(a) * (uint16_t)even + (U16(a) >> 8) * (uint16_t)(odd - 256 * even));
}
WORD vint u8_sum_pairs(vint a) { return (vint)vpaddlq_u8(a); }
WORD vint i16_sum_pairs(vint a) { return (vint)vpaddlq_s16(S16(a)); }
WORD vint u8_weigh0(vint a, vint b, int wa, int wb) {
  return (vint)vmlal_u8(U16(u8_mul_wide0(a, u8_splat(wa))), vget_low_u8(b), vdup_n_u8(wb));
}
WORD vint u8_weigh1(vint a, vint b, int wa, int wb) {
  return (vint)vmlal_high_u8(U16(u8_mul_wide1(a, u8_splat(wa))), b, u8_splat(wb));
}
WORD vint i16_mul_wide0(vint a, vint b) {
  return (vint)vmull_s16(vget_low_s16(S16(a)), vget_low_s16(S16(b)));
}
WORD vint i16_mul_wide1(vint a, vint b) { return (vint)vmull_high_s16(S16(a), S16(b)); }
WORD vint u16_mul_wide0(vint a, vint b) {
  return (vint)vmull_u16(vget_low_u16(U16(a)), vget_low_u16(U16(b)));
}
WORD vint u16_mul_wide1(vint a, vint b) { return (vint)vmull_high_u16(U16(a), U16(b)); }
WORD vint u16_mulhi(vint a, vint b) {
  return (vint)vuzp2q_u16(U16(u16_mul_wide0(a, b)), U16(u16_mul_wide1(a, b)));
}
WORD vint i16_dot(vint a, vint b) {
  return (vint)vpaddq_s32(S32(i16_mul_wide0(a, b)), S32(i16_mul_wide1(a, b)));
}
WORD vint u8_pack_i16(vint a, vint b) { return vqmovun_high_s16(vqmovun_s16(S16(a)), S16(b)); }
WORD vint u8_pack_div255(vint a, vint b) {
  return vuzp2q_u8((vint)vsraq_n_u16(U16(a), U16(a), 8), (vint)vsraq_n_u16(U16(b), U16(b), 8));
}
WORD vint i16_pack_i32(vint a, vint b) { return (vint)vqmovn_high_s32(vqmovn_s32(S32(a)), S32(b)); }
WORD vint u16_pack_i32(vint a, vint b) {
  return (vint)vqmovun_high_s32(vqmovun_s32(S32(a)), S32(b));
}
WORD vint u8_from_i32(vint a, vint b, vint c, vint d) {
  return u8_pack_i16(i16_pack_i32(a, b), i16_pack_i32(c, d));
}
WORD vint u8_pack_masks(vint a, vint b) { return vuzp1q_u8(a, b); }
WORD vint u8_lookup(vint table, vint index) { return vqtbl1q_u8(table, index); }
WORD vint v_order(vint a) { return a; }
WORD vint v_spread(vint a) { return a; }

WORD vf32 f32_add(vf32 a, vf32 b) { return vaddq_f32(a, b); }
WORD vf32 f32_sub(vf32 a, vf32 b) { return vsubq_f32(a, b); }
WORD vf32 f32_mul(vf32 a, vf32 b) { return vmulq_f32(a, b); }
WORD vf32 f32_div(vf32 a, vf32 b) { return vdivq_f32(a, b); }
WORD vf32 f32_min(vf32 a, vf32 b) { return vminq_f32(a, b); }
WORD vf32 f32_max(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
WORD vf32 f32_sqrt(vf32 a) { return vsqrtq_f32(a); }
WORD vf32 f32_abs(vf32 a) { return vabsq_f32(a); }
WORD vf32 f32_floor(vf32 a) { return vrndmq_f32(a); }
WORD vf32 f32_trunc(vf32 a) { return vrndq_f32(a); }
WORD vf32 f32_round(vf32 a) { return vrndnq_f32(a); }
WORD vint f32_eq(vf32 a, vf32 b) { return (vint)vceqq_f32(a, b); }
WORD vint f32_gt(vf32 a, vf32 b) { return (vint)vcgtq_f32(a, b); }
WORD vint f32_ge(vf32 a, vf32 b) { return (vint)vcgeq_f32(a, b); }

WORD vf64 f64_add(vf64 a, vf64 b) { return vaddq_f64(a, b); }
WORD vf64 f64_sub(vf64 a, vf64 b) { return vsubq_f64(a, b); }
WORD vf64 f64_mul(vf64 a, vf64 b) { return vmulq_f64(a, b); }
WORD vf64 f64_div(vf64 a, vf64 b) { return vdivq_f64(a, b); }
WORD vf64 f64_min(vf64 a, vf64 b) { return vminq_f64(a, b); }
WORD vf64 f64_max(vf64 a, vf64 b) { return vmaxq_f64(a, b); }
WORD vf64 f64_sqrt(vf64 a) { return vsqrtq_f64(a); }
WORD vf64 f64_abs(vf64 a) { return vabsq_f64(a); }
WORD vf64 f64_floor(vf64 a) { return vrndmq_f64(a); }
WORD vf64 f64_trunc(vf64 a) { return vrndq_f64(a); }
WORD vf64 f64_round(vf64 a) { return vrndnq_f64(a); }
WORD vint f64_eq(vf64 a, vf64 b) { return (vint)vceqq_f64(a, b); }
WORD vint f64_gt(vf64 a, vf64 b) { return (vint)vcgtq_f64(a, b); }
WORD vint f64_ge(vf64 a, vf64 b) { return (vint)vcgeq_f64(a, b); }

WORD vf32 f32_fma(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
WORD vf64 f64_fma(vf64 a, vf64 b, vf64 c) { return vfmaq_f64(c, a, b); }
WORD vf32 f32_rsqrt_estimate(vf32 a) {
  const vf32 rough = vrsqrteq_f32(a);
  return vmulq_f32(rough, vrsqrtsq_f32(vmulq_f32(a, rough), rough));
}

WORD vf32 f32_from_i32(vint a) { return vcvtq_f32_s32(S32(a)); }
WORD vf32 f32_from_f64(vf64 a, vf64 b) { return vcvt_high_f32_f64(vcvt_f32_f64(a), b); }
WORD vf64 f64_from_i32_low(vint a) { return vcvtq_f64_s64(vmovl_s32(vget_low_s32(S32(a)))); }
WORD vf64 f64_from_i32_high(vint a) { return vcvtq_f64_s64(vmovl_high_s32(S32(a))); }
WORD vf64 f64_from_f32_low(vf32 a) { return vcvt_f64_f32(vget_low_f32(a)); }
WORD vf64 f64_from_f32_high(vf32 a) { return vcvt_high_f64_f32(a); }
WORD vint i32_from_f32(vf32 a) { return (vint)vcvtnq_s32_f32(a); }
WORD vint i32_from_f64(vf64 a, vf64 b) {
  return (vint)vqmovn_high_s64(vqmovn_s64(vcvtnq_s64_f64(a)), vcvtnq_s64_f64(b));
}
WORD vint i32_round_f32(vf32 a) { return i32_from_f32(a); }
WORD vint i32_trunc_f32(vf32 a) { return (vint)vcvtq_s32_f32(a); }
WORD vint i32_round_f64(vf64 a, vf64 b) { return i32_from_f64(a, b); }
