// Pixels are compared as keys: integers in the same order. An integer pixel is its own key. A
// float's puts -0 below 0, and every NaN at one end.
#pragma once

#include "expression/integer_lanes.h"

// Which end of the order a filter looks for. NaN lies at that end, so it wins.
typedef enum { LEAST, GREATEST } extreme;

// It is a constant argument, so that one loop serves every type.
typedef struct {
  pc_dtype type;
  extreme end;
} order;

// Applies a macro to the suffix and the dtype of each pixel type. Bool runs as uint8.
#define FOR_EACH_TYPE(apply)                                                                       \
  apply(u8, PC_U8) apply(u16, PC_U16) apply(i16, PC_I16) apply(f16, PC_F16) apply(f32, PC_F32)     \
      apply(f64, PC_F64)

#define KEY_BYTES(type) ((type) == PC_U8 ? 1 : (type) == PC_F32 ? 4 : (type) == PC_F64 ? 8 : 2)

PC_INLINE bool is_float(pc_dtype type) {
  return type == PC_F16 || type == PC_F32 || type == PC_F64;
}

PC_INLINE vint lesser_keys(pc_dtype type, vint a, vint b) {
  return type == PC_U8    ? u8_min(a, b)
         : type == PC_U16 ? u16_min(a, b)
         : type == PC_F32 ? i32_min(a, b)
         : type == PC_F64 ? v_select(BITS(as_i64(a) > as_i64(b)), b, a)
                          : i16_min(a, b);
}

PC_INLINE vint greater_keys(pc_dtype type, vint a, vint b) {
  return type == PC_U8    ? u8_max(a, b)
         : type == PC_U16 ? u16_max(a, b)
         : type == PC_F32 ? i32_max(a, b)
         : type == PC_F64 ? v_select(BITS(as_i64(a) > as_i64(b)), a, b)
                          : i16_max(a, b);
}

PC_INLINE vint winning_keys(order by, vint a, vint b) {
  return by.end == LEAST ? lesser_keys(by.type, a, b) : greater_keys(by.type, a, b);
}

// What loses to every key. For floats that is an infinity.
PC_INLINE vint losing_keys(order by) {
  const vint greatest = by.type == PC_U8 || by.type == PC_U16 ? i32_splat(-1)
                        : by.type == PC_F32                   ? i32_splat(INT32_MAX)
                        : by.type == PC_F64                   ? BITS((i64){0} + INT64_MAX)
                                                              : i16_splat(INT16_MAX);
  return by.end == LEAST ? greatest : v_not(greatest);
}

// Turns the bits of floats into integers in the same order, or such integers back.
PC_INLINE vint sortable(pc_dtype type, vint bits) {
  return v_xor(bits, type == PC_F16   ? u16_shr(i16_sign(bits), 1)
                     : type == PC_F32 ? u32_shr(i32_sign(bits), 1)
                                      : BITS((u64)(as_i64(bits) < 0) >> 1));
}

// As such integers, NaNs lie beyond both infinities. Adding the number of NaNs of one sign wraps
// those at the top round to the bottom, and subtracting it does the opposite.
PC_INLINE vint wrap_nans(pc_dtype type, vint keys, int sign) {
  return type == PC_F16   ? i16_add(keys, i16_splat(sign * 0x3FF))
         : type == PC_F32 ? i32_add(keys, i32_splat(sign * 0x7FFFFF))
                          : BITS(as_u64(keys) + (uint64_t)(sign * 0xFFFFFFFFFFFFF));
}

PC_INLINE vint keys_of(order by, vint pixels) {
  const int sign = by.end == LEAST ? 1 : -1;
  return is_float(by.type) ? wrap_nans(by.type, sortable(by.type, pixels), sign) : pixels;
}

PC_INLINE vint pixels_of(order by, vint keys) {
  const int sign = by.end == LEAST ? -1 : 1;
  return is_float(by.type) ? sortable(by.type, wrap_nans(by.type, keys, sign)) : keys;
}
