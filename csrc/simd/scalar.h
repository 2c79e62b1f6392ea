// The vocabulary in plain C, on a 16-byte vector. This file is its definition.
#pragma once

#include <math.h>

#define WORD static inline
#define VECTOR_BYTES 16

typedef union {
  uint8_t u8[16];
  int8_t i8[16];
  uint16_t u16[8];
  int16_t i16[8];
  uint32_t u32[4];
  int32_t i32[4];
  int64_t i64[2];
  float f32[4];
  double f64[2];
} vint, vf32, vf64;

// The vector whose lane i is `value`.
#define LANES(type, value)                                                                         \
  ({                                                                                               \
    vint lanes;                                                                                    \
    for (int i = 0; i < (int)(16 / sizeof *lanes.type); i++)                                       \
      lanes.type[i] = (value);                                                                     \
    lanes;                                                                                         \
  })

static inline int32_t saturate_i32(double x) {
  return isnan(x) ? 0 : x >= INT32_MAX ? INT32_MAX : x <= INT32_MIN ? INT32_MIN : (int32_t)x;
}
static inline int16_t saturate_i16(int64_t x) { return pc_clamp(x, INT16_MIN, INT16_MAX); }
static inline double lesser(double a, double b) {
  return isnan(a) || a < b || (a == b && signbit(a)) ? a : b;
}
static inline vint load_bytes(const void *p, int bytes) {
  vint a = {0};
  memcpy(&a, p, bytes);
  return a;
}

// Memory. Pointers need no alignment, except that a streamed store needs a whole vector's; it
// goes around the caches, and `v_fence` must follow the last one.
WORD vint v_load(const void *p) { return load_bytes(p, 16); }
WORD vint v_load_block(const void *p) { return v_load(p); } // the same 16 bytes in each block
WORD vf32 f32_load(const void *p) { return v_load(p); }
WORD vf64 f64_load(const void *p) { return v_load(p); }
WORD vint i16_load_u8(const void *p) { return LANES(i16, load_bytes(p, 8).u8[i]); }
WORD vint i32_load_u8(const void *p) { return LANES(i32, load_bytes(p, 4).u8[i]); }
WORD vint i32_load_u16(const void *p) { return LANES(i32, load_bytes(p, 8).u16[i]); }
WORD vint i32_load_i16(const void *p) { return LANES(i32, load_bytes(p, 8).i16[i]); }
WORD void v_store(void *p, vint a) { memcpy(p, &a, 16); }
WORD void v_store_block(void *p, vint a) { v_store(p, a); } // only the first block
WORD void f32_store(void *p, vf32 a) { v_store(p, a); }
WORD void f64_store(void *p, vf64 a) { v_store(p, a); }
WORD void v_stream(void *p, vint a) { v_store(p, a); }
WORD void v_fence(void) {}

WORD vint u8_splat(uint8_t x) { return LANES(u8, x); }
WORD vint i16_splat(int16_t x) { return LANES(i16, x); }
WORD vint i32_splat(int32_t x) { return LANES(i32, x); }
WORD vf32 f32_splat(float x) { return LANES(f32, x); }
WORD vf64 f64_splat(double x) { return LANES(f64, x); }

// Bits.
WORD vint v_and(vint a, vint b) { return LANES(i64, a.i64[i] & b.i64[i]); }
WORD vint v_or(vint a, vint b) { return LANES(i64, a.i64[i] | b.i64[i]); }
WORD vint v_xor(vint a, vint b) { return LANES(i64, a.i64[i] ^ b.i64[i]); }
WORD vint v_clear(vint a, vint b) { return LANES(i64, a.i64[i] & ~b.i64[i]); }
WORD vint v_select(vint mask, vint a, vint b) { return v_or(v_and(a, mask), v_clear(b, mask)); }
WORD bool v_any(vint a) { return a.i64[0] || a.i64[1]; }
WORD vint f32_bits(vf32 a) { return a; }
WORD vint f64_bits(vf64 a) { return a; }
WORD vf32 f32_from_bits(vint a) { return a; }
WORD vf64 f64_from_bits(vint a) { return a; }

// Integers wrap unless the word says `sat`. A shift count is less than the lane's width.
WORD vint u8_add(vint a, vint b) { return LANES(u8, a.u8[i] + b.u8[i]); }
WORD vint u8_sub(vint a, vint b) { return LANES(u8, a.u8[i] - b.u8[i]); }
WORD vint u8_add_sat(vint a, vint b) { return LANES(u8, pc_min(a.u8[i] + b.u8[i], 255)); }
WORD vint u8_sub_sat(vint a, vint b) { return LANES(u8, pc_max(a.u8[i] - b.u8[i], 0)); }
WORD vint u8_min(vint a, vint b) { return LANES(u8, pc_min(a.u8[i], b.u8[i])); }
WORD vint u8_max(vint a, vint b) { return LANES(u8, pc_max(a.u8[i], b.u8[i])); }
WORD vint u8_absdiff(vint a, vint b) { return u8_sub(u8_max(a, b), u8_min(a, b)); }
// (a * weight + b * (255 - weight)) / 255, rounded.
WORD vint u8_mix(vint a, vint b, vint weight) {
  return LANES(u8, (a.u8[i] * weight.u8[i] + b.u8[i] * (255 - weight.u8[i]) + 127) / 255);
}
// Looks each byte up in a table of 256.
WORD vint u8_translate(const void *table, vint a) {
  return LANES(u8, ((const uint8_t *)table)[a.u8[i]]);
}
WORD vint u8_eq(vint a, vint b) { return LANES(u8, -(a.u8[i] == b.u8[i])); }
WORD vint u8_gt(vint a, vint b) { return LANES(u8, -(a.u8[i] > b.u8[i])); }

WORD vint i16_add(vint a, vint b) { return LANES(i16, a.i16[i] + b.i16[i]); }
WORD vint i16_sub(vint a, vint b) { return LANES(i16, a.i16[i] - b.i16[i]); }
WORD vint i16_add_sat(vint a, vint b) { return LANES(i16, saturate_i16(a.i16[i] + b.i16[i])); }
WORD vint i16_sub_sat(vint a, vint b) { return LANES(i16, saturate_i16(a.i16[i] - b.i16[i])); }
WORD vint u16_add_sat(vint a, vint b) { return LANES(u16, pc_min(a.u16[i] + b.u16[i], 65535)); }
WORD vint u16_sub_sat(vint a, vint b) { return LANES(u16, pc_max(a.u16[i] - b.u16[i], 0)); }
WORD vint i16_mul(vint a, vint b) { return LANES(i16, a.i16[i] * b.i16[i]); }
WORD vint u16_mulhi(vint a, vint b) { return LANES(u16, (uint32_t)a.u16[i] * b.u16[i] >> 16); }
// Rounded; the lanes are not both -32768.
WORD vint i16_mul_q15(vint a, vint b) { return LANES(i16, (a.i16[i] * b.i16[i] + 16384) >> 15); }
WORD vint i16_min(vint a, vint b) { return LANES(i16, pc_min(a.i16[i], b.i16[i])); }
WORD vint i16_max(vint a, vint b) { return LANES(i16, pc_max(a.i16[i], b.i16[i])); }
WORD vint u16_min(vint a, vint b) { return LANES(u16, pc_min(a.u16[i], b.u16[i])); }
WORD vint u16_max(vint a, vint b) { return LANES(u16, pc_max(a.u16[i], b.u16[i])); }
WORD vint i16_abs(vint a) { return LANES(i16, pc_max(a.i16[i], -a.i16[i])); }
WORD vint i16_eq(vint a, vint b) { return LANES(i16, -(a.i16[i] == b.i16[i])); }
WORD vint i16_gt(vint a, vint b) { return LANES(i16, -(a.i16[i] > b.i16[i])); }
WORD vint i16_shl(vint a, int count) { return LANES(u16, a.u16[i] << count); }
WORD vint i16_shr(vint a, int count) { return LANES(i16, a.i16[i] >> count); }
WORD vint u16_shr(vint a, int count) { return LANES(u16, a.u16[i] >> count); }

WORD vint i32_add(vint a, vint b) { return LANES(u32, a.u32[i] + b.u32[i]); }
WORD vint i32_sub(vint a, vint b) { return LANES(u32, a.u32[i] - b.u32[i]); }
WORD vint i32_add_sat(vint a, vint b) { return LANES(i32, saturate_i32(1. * a.i32[i] + b.i32[i])); }
WORD vint i32_sub_sat(vint a, vint b) { return LANES(i32, saturate_i32(1. * a.i32[i] - b.i32[i])); }
WORD vint i32_mul(vint a, vint b) { return LANES(u32, a.u32[i] * b.u32[i]); }
WORD vint i32_mulhi(vint a, vint b) { return LANES(i32, (int64_t)a.i32[i] * b.i32[i] >> 32); }
WORD vint u32_mulhi(vint a, vint b) { return LANES(u32, (uint64_t)a.u32[i] * b.u32[i] >> 32); }
WORD vint i32_min(vint a, vint b) { return LANES(i32, pc_min(a.i32[i], b.i32[i])); }
WORD vint i32_max(vint a, vint b) { return LANES(i32, pc_max(a.i32[i], b.i32[i])); }
WORD vint u32_min(vint a, vint b) { return LANES(u32, pc_min(a.u32[i], b.u32[i])); }
WORD vint i32_abs(vint a) { return LANES(u32, a.i32[i] < 0 ? -a.u32[i] : a.u32[i]); }
WORD vint i32_eq(vint a, vint b) { return LANES(i32, -(a.i32[i] == b.i32[i])); }
WORD vint i32_gt(vint a, vint b) { return LANES(i32, -(a.i32[i] > b.i32[i])); }
WORD vint i32_shl(vint a, int count) { return LANES(u32, a.u32[i] << count); }
WORD vint i32_shr(vint a, int count) { return LANES(i32, a.i32[i] >> count); }
WORD vint u32_shr(vint a, int count) { return LANES(u32, a.u32[i] >> count); }

// Sums of the products of neighbouring lanes, in lanes twice as wide.
WORD vint i16_dot(vint a, vint b) {
  return LANES(i32, (int64_t)a.i16[2 * i] * b.i16[2 * i] + a.i16[2 * i + 1] * b.i16[2 * i + 1]);
}

WORD vint u8_sum_pairs(vint a) { return LANES(i16, a.u8[2 * i] + a.u8[2 * i + 1]); }
WORD vint i16_sum_pairs(vint a) { return LANES(i32, a.i16[2 * i] + a.i16[2 * i + 1]); }
// Weights are from 0 to 64.
WORD vint u8_weigh_pairs(vint a, int even, int odd) {
  return LANES(i16, a.u8[2 * i] * even + a.u8[2 * i + 1] * odd);
}

// Within each block: 0 is its first half, and 1 its second.
WORD vint u8_zip0(vint a, vint b) { return LANES(u8, (i % 2 ? b : a).u8[i / 2]); }
WORD vint u8_zip1(vint a, vint b) { return LANES(u8, (i % 2 ? b : a).u8[8 + i / 2]); }
WORD vint i16_zip0(vint a, vint b) { return LANES(i16, (i % 2 ? b : a).i16[i / 2]); }
WORD vint i16_zip1(vint a, vint b) { return LANES(i16, (i % 2 ? b : a).i16[4 + i / 2]); }
WORD vint i32_evens(vint a, vint b) { return LANES(i32, (i < 2 ? a : b).i32[i % 2 * 2]); }
WORD vint i32_odds(vint a, vint b) { return LANES(i32, (i < 2 ? a : b).i32[i % 2 * 2 + 1]); }
WORD vint u8_mul_wide0(vint a, vint b) { return LANES(u16, a.u8[i] * b.u8[i]); }
WORD vint u8_mul_wide1(vint a, vint b) { return LANES(u16, a.u8[8 + i] * b.u8[8 + i]); }
WORD vint u8_weigh0(vint a, vint b, int wa, int wb) {
  return u8_weigh_pairs(u8_zip0(a, b), wa, wb);
}
WORD vint u8_weigh1(vint a, vint b, int wa, int wb) {
  return u8_weigh_pairs(u8_zip1(a, b), wa, wb);
}
WORD vint i16_mul_wide0(vint a, vint b) { return LANES(i32, a.i16[i] * b.i16[i]); }
WORD vint i16_mul_wide1(vint a, vint b) { return LANES(i32, a.i16[4 + i] * b.i16[4 + i]); }
WORD vint u16_mul_wide0(vint a, vint b) { return LANES(u32, 1u * a.u16[i] * b.u16[i]); }
WORD vint u16_mul_wide1(vint a, vint b) { return LANES(u32, 1u * a.u16[4 + i] * b.u16[4 + i]); }
WORD vint u8_pack_i16(vint a, vint b) {
  return LANES(u8, pc_clamp((i < 8 ? a : b).i16[i % 8], 0, 255));
}
// Each lane divided by 255 and rounded down, for lanes from 1 to 65280, after taking 1 off.
WORD vint u8_pack_div255(vint a, vint b) {
  return LANES(u8, ((i < 8 ? a : b).u16[i % 8] - 1) / 255);
}
WORD vint i16_pack_i32(vint a, vint b) {
  return LANES(i16, saturate_i16((i < 4 ? a : b).i32[i % 4]));
}
WORD vint u16_pack_i32(vint a, vint b) {
  return LANES(u16, pc_clamp((i < 4 ? a : b).i32[i % 4], 0, 65535));
}
// In memory order, unlike the packs.
WORD vint u8_from_i32(vint a, vint b, vint c, vint d) {
  return u8_pack_i16(i16_pack_i32(a, b), i16_pack_i32(c, d));
}
// Narrows 16-bit masks to bytes.
WORD vint u8_pack_masks(vint a, vint b) { return LANES(u8, (i < 8 ? a : b).u16[i % 8]); }
// An index is below 16, or from 128 up for a zero.
WORD vint u8_lookup(vint table, vint index) {
  return LANES(u8, index.u8[i] < 16 ? table.u8[index.u8[i]] : 0);
}
// The first halves of all blocks, then their second halves.
WORD vint v_order(vint a) { return a; }
WORD vint v_spread(vint a) { return a; } // its inverse

// Floats. `min` and `max` give NaN if either lane is one, and put -0 below 0.
WORD vf32 f32_add(vf32 a, vf32 b) { return LANES(f32, a.f32[i] + b.f32[i]); }
WORD vf32 f32_sub(vf32 a, vf32 b) { return LANES(f32, a.f32[i] - b.f32[i]); }
WORD vf32 f32_mul(vf32 a, vf32 b) { return LANES(f32, a.f32[i] * b.f32[i]); }
WORD vf32 f32_div(vf32 a, vf32 b) { return LANES(f32, a.f32[i] / b.f32[i]); }
WORD vf32 f32_min(vf32 a, vf32 b) { return LANES(f32, lesser(a.f32[i], b.f32[i])); }
WORD vf32 f32_max(vf32 a, vf32 b) { return LANES(f32, -lesser(-a.f32[i], -b.f32[i])); }
WORD vf32 f32_sqrt(vf32 a) { return LANES(f32, sqrtf(a.f32[i])); }
WORD vf32 f32_abs(vf32 a) { return LANES(f32, fabsf(a.f32[i])); }
WORD vf32 f32_floor(vf32 a) { return LANES(f32, floorf(a.f32[i])); }
WORD vf32 f32_trunc(vf32 a) { return LANES(f32, truncf(a.f32[i])); }
WORD vf32 f32_round(vf32 a) { return LANES(f32, nearbyintf(a.f32[i])); }
WORD vint f32_eq(vf32 a, vf32 b) { return LANES(i32, -(a.f32[i] == b.f32[i])); }
WORD vint f32_gt(vf32 a, vf32 b) { return LANES(i32, -(a.f32[i] > b.f32[i])); }
WORD vint f32_ge(vf32 a, vf32 b) { return LANES(i32, -(a.f32[i] >= b.f32[i])); }

WORD vf64 f64_add(vf64 a, vf64 b) { return LANES(f64, a.f64[i] + b.f64[i]); }
WORD vf64 f64_sub(vf64 a, vf64 b) { return LANES(f64, a.f64[i] - b.f64[i]); }
WORD vf64 f64_mul(vf64 a, vf64 b) { return LANES(f64, a.f64[i] * b.f64[i]); }
WORD vf64 f64_div(vf64 a, vf64 b) { return LANES(f64, a.f64[i] / b.f64[i]); }
WORD vf64 f64_min(vf64 a, vf64 b) { return LANES(f64, lesser(a.f64[i], b.f64[i])); }
WORD vf64 f64_max(vf64 a, vf64 b) { return LANES(f64, -lesser(-a.f64[i], -b.f64[i])); }
WORD vf64 f64_sqrt(vf64 a) { return LANES(f64, sqrt(a.f64[i])); }
WORD vf64 f64_abs(vf64 a) { return LANES(f64, fabs(a.f64[i])); }
WORD vf64 f64_floor(vf64 a) { return LANES(f64, floor(a.f64[i])); }
WORD vf64 f64_trunc(vf64 a) { return LANES(f64, trunc(a.f64[i])); }
WORD vf64 f64_round(vf64 a) { return LANES(f64, nearbyint(a.f64[i])); }
WORD vint f64_eq(vf64 a, vf64 b) { return LANES(i64, -(a.f64[i] == b.f64[i])); }
WORD vint f64_gt(vf64 a, vf64 b) { return LANES(i64, -(a.f64[i] > b.f64[i])); }
WORD vint f64_ge(vf64 a, vf64 b) { return LANES(i64, -(a.f64[i] >= b.f64[i])); }

// These differ between ISAs, so no integer result may depend on their last bits.
// a * b + c, rounded once where the ISA can, and otherwise twice.
WORD vf32 f32_fma(vf32 a, vf32 b, vf32 c) { return f32_add(f32_mul(a, b), c); }
WORD vf64 f64_fma(vf64 a, vf64 b, vf64 c) { return f64_add(f64_mul(a, b), c); }
// 1 / sqrt(a) for a positive normal number, within 1.5 * 2^-12 of its value.
WORD vf32 f32_rsqrt_estimate(vf32 a) { return f32_div(f32_splat(1), f32_sqrt(a)); }

// Conversions round half to even, saturate, and turn NaN into 0.
WORD vf32 f32_from_i32(vint a) { return LANES(f32, a.i32[i]); }
WORD vf32 f32_from_f64(vf64 a, vf64 b) { return LANES(f32, (i < 2 ? a : b).f64[i % 2]); }
WORD vf64 f64_from_i32_low(vint a) { return LANES(f64, a.i32[i]); }
WORD vf64 f64_from_i32_high(vint a) { return LANES(f64, a.i32[2 + i]); }
WORD vf64 f64_from_f32_low(vf32 a) { return LANES(f64, a.f32[i]); }
WORD vf64 f64_from_f32_high(vf32 a) { return LANES(f64, a.f32[2 + i]); }
WORD vint i32_from_f32(vf32 a) { return LANES(i32, saturate_i32(nearbyintf(a.f32[i]))); }
WORD vint i32_from_f64(vf64 a, vf64 b) {
  return LANES(i32, saturate_i32(nearbyint((i < 2 ? a : b).f64[i % 2])));
}
// Faster, but NaN and lanes that do not fit may also give INT32_MIN.
WORD vint i32_round_f32(vf32 a) { return i32_from_f32(a); }
WORD vint i32_trunc_f32(vf32 a) { return i32_from_f32(f32_trunc(a)); }
WORD vint i32_round_f64(vf64 a, vf64 b) { return i32_from_f64(a, b); }
