// Arithmetic in a lane type that is a constant argument, so that one loop serves several types.
#pragma once

#include "image/filters/stencil.h"

enum { MOST_VECTORS = 8 }; // in a block, which has as many as a lane has bytes

// No type stands in for another: a chain of choices ends here. A constant type leaves no trace of
// it.
#define UNSERVED(value) (__builtin_trap(), value)

PC_INLINE int lane_size(pc_dtype lanes) {
  return lanes == PC_U8                                          ? 1
         : lanes == PC_I16 || lanes == PC_U16 || lanes == PC_F16 ? 2
         : lanes == PC_I32 || lanes == PC_F32                    ? 4
         : lanes == PC_F64                                       ? 8
                                                                 : UNSERVED(1);
}

PC_INLINE bool is_real(pc_dtype type) { return type == PC_F16 || type == PC_F32 || type == PC_F64; }

// What a filter finds in its rows: bytes, or else pixels that the driver has widened.
PC_INLINE pc_dtype source_type(pc_dtype lanes, pc_dtype pixels) {
  return pixels == PC_U8 ? PC_U8 : lanes;
}

#define AS_F32(word, a, b) f32_bits(word(f32_from_bits(a), f32_from_bits(b)))
#define AS_F64(word, a, b) f64_bits(word(f64_from_bits(a), f64_from_bits(b)))

PC_INLINE vint lanes_add(pc_dtype lanes, vint a, vint b) {
  return lanes == PC_I16   ? i16_add(a, b)
         : lanes == PC_I32 ? i32_add(a, b)
         : lanes == PC_F32 ? AS_F32(f32_add, a, b)
         : lanes == PC_F64 ? AS_F64(f64_add, a, b)
                           : UNSERVED(a);
}

PC_INLINE vint lanes_sub(pc_dtype lanes, vint a, vint b) {
  return lanes == PC_I16   ? i16_sub(a, b)
         : lanes == PC_I32 ? i32_sub(a, b)
         : lanes == PC_F32 ? AS_F32(f32_sub, a, b)
         : lanes == PC_F64 ? AS_F64(f64_sub, a, b)
                           : UNSERVED(a);
}

PC_INLINE vint lanes_mul(pc_dtype lanes, vint a, vint b) {
  return lanes == PC_I16   ? i16_mul(a, b)
         : lanes == PC_I32 ? i32_mul(a, b)
         : lanes == PC_F32 ? AS_F32(f32_mul, a, b)
         : lanes == PC_F64 ? AS_F64(f64_mul, a, b)
                           : UNSERVED(a);
}

// sum + a * b. It is fused only for float pixels: integers must come out alike on every ISA.
PC_INLINE vint lanes_mul_add(pc_dtype lanes, pc_dtype pixels, vint a, vint b, vint sum) {
#ifdef PC_NEON // where GCC would copy a running sum to change its type, and back, at each step
  if (pixels == PC_F32)
    __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
  else if (lanes == PC_I16)
    __asm__("mla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  if (pixels == PC_F32 || lanes == PC_I16)
    return sum;
#endif
  if (pixels == PC_F32)
    return f32_bits(f32_fma(f32_from_bits(a), f32_from_bits(b), f32_from_bits(sum)));
  if (pixels == PC_F64)
    return f64_bits(f64_fma(f64_from_bits(a), f64_from_bits(b), f64_from_bits(sum)));
  return lanes_add(lanes, sum, lanes_mul(lanes, a, b));
}

PC_INLINE vint lanes_splat(pc_dtype lanes, const void *value) {
  return lanes == PC_I16         ? i16_splat(*(const int16_t *)value)
         : lanes == PC_F64       ? f64_bits(f64_splat(*(const double *)value))
         : lane_size(lanes) == 4 ? i32_splat(*(const int32_t *)value)
                                 : UNSERVED(v_zero());
}

PC_INLINE vint lanes_number(pc_dtype lanes, double value) {
  return lanes == PC_I16   ? i16_splat((int16_t)value)
         : lanes == PC_I32 ? i32_splat((int32_t)value)
         : lanes == PC_F32 ? f32_bits(f32_splat((float)value))
         : lanes == PC_F64 ? f64_bits(f64_splat(value))
                           : UNSERVED(v_zero());
}

// Compilers turn a product with a known factor into several shifts and additions, which cost more.
PC_INLINE int unknown(int factor) {
  __asm__("" : "+r"(factor));
  return factor;
}

// The compiler would repeat a plain load for each use, which costs much where it straddles two
// lines.
PC_INLINE vint loaded_once(const char *source) {
  vint value = v_load(source);
#if defined(PC_AVX2) || defined(PC_AVX512)
  __asm__("" : "+v"(value));
#endif
  return value;
}

// Of the first or second half of each block of bytes.
PC_INLINE vint weigh_half(int half, vint a, vint b, int wa, int wb) {
  return half ? u8_weigh1(a, b, wa, wb) : u8_weigh0(a, b, wa, wb);
}
PC_INLINE vint widen_half(int half, vint a) {
#ifdef PC_NEON // which merges this into an addition, unlike a zip
  return (vint)(half ? vmovl_high_u8(a) : vmovl_u8(vget_low_u8(a)));
#else
  return half ? u8_widen1(a) : u8_widen0(a);
#endif
}

// One vector of lanes from element i of a row, which is unsigned or already of the lanes' type.
PC_INLINE vint lanes_load(pc_dtype lanes, pc_dtype from, const char *row, int64_t i) {
  if (from == lanes)
    return v_load(row + i * lane_size(lanes));
  if (from == PC_I16 && lanes == PC_I32)
    return i32_load_u16(row + 2 * i);
  if (from != PC_U8)
    return UNSERVED(v_zero());
  if (lanes == PC_I16)
    return i16_load_u8(row + i);
  if (lanes == PC_F64) {
    char bytes[VECTOR_BYTES] = {0};
    memcpy(bytes, row + i, F64_LANES);
    return f64_bits(f64_from_i32_low(i32_load_u8(bytes)));
  }
  return lanes == PC_I32 ? i32_load_u8(row + i) : f32_bits(f32_from_i32(i32_load_u8(row + i)));
}

PC_INLINE int64_t source_count(const stencil_row *row) {
  return row->count + (row->width - 1) * row->channels;
}

// The whole source piece, in the lanes' type.
PC_INLINE void widen_source(const stencil_row *row, pc_dtype lanes, pc_dtype from, char *target) {
  const char *source = row->source;
  const int size = lane_size(lanes);
  OVERLAPPING_STEPS (i, source_count(row), STENCIL_BLOCK)
    for (int v = 0; v < size; v++)
      v_store(target + i * size + v * VECTOR_BYTES,
              lanes_load(lanes, from, source, i + v * VECTOR_BYTES / size));
}
