// Choosing between elements, and NumPy's casts. The lowering chains these for the other pairs.
// Build: 32-byte vectors
#include "expression/masks.h"

// The masks for vector k of a block whose lanes have `size` bytes.
PC_INLINE vint is_false(const char *flags, int size, int k) {
  if (size == 1)
    return u8_eq(v_load(flags), v_zero());
  if (size == 2)
    return i16_eq(i16_load_u8(flags + k * I16_LANES), v_zero());
  const vint mask = i32_eq(i32_load_u8(flags + k * 4 / size * I32_LANES), v_zero());
  return size == 4 ? mask : i64_join(mask, mask, k % 2);
}

PC_INLINE void choose(block here, int size) {
#pragma GCC unroll 8
  for (int k = 0; k < size; k++) {
    const int offset = k * VECTOR_BYTES;
    v_store(here.out + offset,
            v_select(is_false(here.a, size, k), v_load(here.c + offset), v_load(here.b + offset)));
  }
}

#define WHERE(type, size)                                                                          \
  PC_INLINE void where_##type##_block(block here) { choose(here, size); }                          \
  INSTRUCTION(where_##type) { each_block(at, size, 1, size, where_##type##_block); }               \
  LANEWISE(copy_##type, size, a)
WHERE(u8, 1)
WHERE(u16, 2)
WHERE(u32, 4)
WHERE(u64, 8)

// A cast passes through four vectors of 32-bit lanes, or eight of 64.
typedef struct {
  vint low, high;
} wide;

PC_INLINE vint load_u8(const char *p) { return i32_load_u8(p); }
PC_INLINE vint load_i8(const char *p) { return i32_shr(i32_shl(i32_load_u8(p), 24), 24); }
PC_INLINE vint load_u16(const char *p) { return i32_load_u16(p); }
PC_INLINE vint load_i16(const char *p) { return i32_load_i16(p); }
PC_INLINE vint load_32(const char *p) { return v_load(p); }
PC_INLINE vint load_low_words(const char *p) {
  return v_order(i32_evens(v_load(p), v_load(p + VECTOR_BYTES)));
}
PC_INLINE vint load_truncated_f64(const char *p) {
  return i32_round_f64(f64_trunc(f64_load(p)), f64_trunc(f64_load(p + VECTOR_BYTES)));
}
PC_INLINE vint load_rounded_f64(const char *p) {
  return f32_bits(f32_from_f64(f64_load(p), f64_load(p + VECTOR_BYTES)));
}

PC_INLINE vint unchanged(vint x) { return x; }
PC_INLINE vint to_float(vint x) { return f32_bits(f32_from_i32(x)); }
PC_INLINE vint truncated(vint x) { return i32_trunc_f32(f32_from_bits(x)); }

// Shifted into place, a half is its value over 2^112, subnormal ones too.
PC_INLINE vint from_half(vint half) {
  const vint size = i32_shl(v_and(half, i32_splat(0x7FFF)), 13);
  const vint normal = i32_add(size, i32_splat(112 << 23));
  const vf32 least = f32_splat(0x1p-14f);
  const vint small = f32_bits(f32_sub(f32_from_bits(v_or(size, f32_bits(least))), least));
  const vint finite = v_select(i32_gt(i32_splat(1 << 23), size), small, normal);
  const vint special = v_and(i32_gt(size, i32_splat((31 << 23) - 1)), i32_splat(0xFF << 23));
  return v_or(v_or(finite, special), i32_shl(u32_shr(half, 15), 31));
}

// Adding a half rounds a small value to a subnormal's bits. Larger ones round to even by a carry.
PC_INLINE vint to_half(vint bits) {
  const vint size = v_and(bits, i32_splat(INT32_MAX)), half = f32_bits(f32_splat(0.5f));
  const vint small = i32_sub(f32_bits(f32_add(f32_from_bits(size), f32_from_bits(half))), half);
  const vint carry =
      i32_add(v_and(u32_shr(size, 13), i32_splat(1)), i32_splat(0xFFF - (112 << 23)));
  const vint normal = i32_min(u32_shr(i32_add(size, carry), 13), i32_splat(0x7C00));
  const vint number = v_select(i32_gt(i32_splat(113 << 23), size), small, normal);
  const vint nan = v_and(i32_gt(size, i32_splat(0xFF << 23)), i32_splat(0x200));
  return v_or(v_or(number, nan), i32_shl(u32_shr(bits, 31), 15));
}

// Narrowing keeps the low bits.
PC_INLINE void cast_block(block here, int to, int from, vint load(const char *),
                          vint change(vint)) {
  vint x[4];
#pragma GCC unroll 4
  for (int k = 0; k < 4; k++) {
    x[k] = change(load(here.a + k * I32_LANES * from));
    x[k] = to < 4 ? v_and(x[k], i32_splat(to == 1 ? 0xFF : 0xFFFF)) : x[k];
  }
#pragma GCC unroll 4
  for (int k = 0; k < to; k++)
    v_store(here.out + k * VECTOR_BYTES, to == 4   ? x[k]
                                         : to == 2 ? u16_from_i32(x[2 * k % 4], x[(2 * k + 1) % 4])
                                                   : u8_from_i32(x[0], x[1], x[2], x[3]));
}

#define CAST(name, to, from, load, change)                                                         \
  PC_INLINE void name##_block(block here) { cast_block(here, to, from, load, change); }            \
  INSTRUCTION(name) { each_block(at, to, from, from, name##_block); }

CAST(u8_to_i32, 4, 1, load_u8, unchanged)
CAST(i8_to_i32, 4, 1, load_i8, unchanged)
CAST(u16_to_i32, 4, 2, load_u16, unchanged)
CAST(i16_to_i32, 4, 2, load_i16, unchanged)
CAST(i64_to_i32, 4, 8, load_low_words, unchanged)
CAST(f32_to_i32, 4, 4, load_32, truncated)
CAST(f64_to_i32, 4, 8, load_truncated_f64, unchanged)
CAST(i32_to_u8, 1, 4, load_32, unchanged)
CAST(f32_to_u8, 1, 4, load_32, truncated)
CAST(u8_to_u16, 2, 1, load_u8, unchanged)
CAST(i32_to_u16, 2, 4, load_32, unchanged)
CAST(u8_to_f32, 4, 1, load_u8, to_float)
CAST(u16_to_f32, 4, 2, load_u16, to_float)
CAST(i16_to_f32, 4, 2, load_i16, to_float)
CAST(i32_to_f32, 4, 4, load_32, to_float)
CAST(f16_to_f32, 4, 2, load_u16, from_half)
CAST(f64_to_f32, 4, 8, load_rounded_f64, unchanged)
CAST(f32_to_f16, 2, 4, load_32, to_half)

PC_INLINE wide sign_extended(vint x) {
  return (wide){i64_join(x, i32_sign(x), 0), i64_join(x, i32_sign(x), 1)};
}
PC_INLINE wide zero_extended(vint x) {
  return (wide){i64_join(x, v_zero(), 0), i64_join(x, v_zero(), 1)};
}
PC_INLINE wide of_integers(vint x) {
  return (wide){f64_bits(f64_from_i32_low(x)), f64_bits(f64_from_i32_high(x))};
}
PC_INLINE wide of_unsigned(vint x) {
  const vint centred = v_xor(x, i32_splat(INT32_MIN));
  return (wide){f64_bits(f64_add(f64_from_i32_low(centred), f64_splat(0x1p31))),
                f64_bits(f64_add(f64_from_i32_high(centred), f64_splat(0x1p31)))};
}
PC_INLINE wide of_floats(vint x) {
  const vf32 values = f32_from_bits(x);
  return (wide){f64_bits(f64_from_f32_low(values)), f64_bits(f64_from_f32_high(values))};
}

PC_INLINE void widen_block(block here, int from, vint load(const char *), wide widen(vint)) {
#pragma GCC unroll 4
  for (int k = 0; k < 4; k++) {
    const wide x = widen(load(here.a + k * I32_LANES * from));
    v_store(here.out + 2 * k * VECTOR_BYTES, x.low);
    v_store(here.out + (2 * k + 1) * VECTOR_BYTES, x.high);
  }
}

#define WIDENING(name, from, load, widen)                                                          \
  PC_INLINE void name##_block(block here) { widen_block(here, from, load, widen); }                \
  INSTRUCTION(name) { each_block(at, 8, from, from, name##_block); }

WIDENING(u8_to_i64, 1, load_u8, zero_extended)
WIDENING(i32_to_i64, 4, load_32, sign_extended)
WIDENING(u32_to_i64, 4, load_32, zero_extended)
WIDENING(u8_to_f64, 1, load_u8, of_integers)
WIDENING(i32_to_f64, 4, load_32, of_integers)
WIDENING(u32_to_f64, 4, load_32, of_unsigned)
WIDENING(f32_to_f64, 4, load_32, of_floats)

// NumPy leaves a float that does not fit to the CPU. These give what x86 does.
PC_INLINE int64_t whole_part(double x) {
  return x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : INT64_MIN;
}

ONE_BY_ONE(i64_to_f32, float, int64_t, a)
ONE_BY_ONE(u64_to_f32, float, uint64_t, a)
ONE_BY_ONE(i64_to_f64, double, int64_t, a)
ONE_BY_ONE(u64_to_f64, double, uint64_t, a)
ONE_BY_ONE(f64_to_i64, int64_t, double, whole_part(a))
ONE_BY_ONE(f64_to_u64, uint64_t, double,
           a >= 0x1p63 ? (uint64_t)whole_part(a - 0x1p63) ^ 1ull << 63 : (uint64_t)whole_part(a))

PC_KERNELS(LISTED(where_u8), LISTED(where_u16), LISTED(where_u32), LISTED(where_u64),
           LISTED(copy_u8), LISTED(copy_u16), LISTED(copy_u32), LISTED(copy_u64), LISTED(u8_to_i32),
           LISTED(i8_to_i32), LISTED(u16_to_i32), LISTED(i16_to_i32), LISTED(i64_to_i32),
           LISTED(f32_to_i32), LISTED(f64_to_i32), LISTED(i32_to_u8), LISTED(f32_to_u8),
           LISTED(u8_to_u16), LISTED(i32_to_u16), LISTED(u8_to_f32), LISTED(u16_to_f32),
           LISTED(i16_to_f32), LISTED(i32_to_f32), LISTED(f16_to_f32), LISTED(f64_to_f32),
           LISTED(f32_to_f16), LISTED(u8_to_i64), LISTED(i32_to_i64), LISTED(u32_to_i64),
           LISTED(u8_to_f64), LISTED(i32_to_f64), LISTED(u32_to_f64), LISTED(f32_to_f64),
           LISTED(i64_to_f32), LISTED(u64_to_f32), LISTED(i64_to_f64), LISTED(u64_to_f64),
           LISTED(f64_to_i64), LISTED(f64_to_u64));
