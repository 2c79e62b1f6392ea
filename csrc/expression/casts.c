// NumPy's casts. The lowering chains these for the other pairs.
// Build: 32-byte vectors
#include "expression/integer_lanes.h"
#include "expression/step.h"
#include "simd/halves.h"

PC_INLINE vint load_u8(const char *p) { return i32_load_u8(p); }
PC_INLINE vint load_i8(const char *p) { return i32_shr(i32_shl(i32_load_u8(p), 24), 24); }
PC_INLINE vint load_u16(const char *p) { return i32_load_u16(p); }
PC_INLINE vint load_i16(const char *p) { return i32_load_i16(p); }
PC_INLINE vint load_32(const char *p) { return v_load(p); }

PC_INLINE vint unchanged(vint x) { return x; }
PC_INLINE vint to_float(vint x) { return f32_bits(f32_from_i32(x)); }
PC_INLINE vint truncated(vint x) { return i32_trunc_f32(f32_from_bits(x)); }

LANE_STEP(f32_to_i32, truncated(x))
LANE_STEP(i32_to_f32, to_float(x))

PC_INLINE void load_16(vint x[], const char *from) {
  EACH_VECTOR(k) { x[k] = i16_load_u8(from + k * I16_LANES); }
}
WIDENING(u8_to_u16, 1, 2, load_16)

PC_INLINE void load_as_32(vint x[], const char *from, int size, vint load(const char *),
                          vint change(vint)) {
  EACH_VECTOR(k) { x[k] = change(load(from + k * I32_LANES * size)); }
}

#define TO_32(name, size, load, change) WIDENING(name, size, 4, load_as_32, size, load, change)
TO_32(u8_to_i32, 1, load_u8, unchanged)
TO_32(i8_to_i32, 1, load_i8, unchanged)
TO_32(u16_to_i32, 2, load_u16, unchanged)
TO_32(i16_to_i32, 2, load_i16, unchanged)
TO_32(u8_to_f32, 1, load_u8, to_float)
TO_32(u16_to_f32, 2, load_u16, to_float)
TO_32(i16_to_f32, 2, load_i16, to_float)
TO_32(f16_to_f32, 2, load_u16, from_half)

// Keeps the low bits.
PC_INLINE void store_from_32(const vint x[], char *to, int size, vint change(vint)) {
#pragma GCC unroll 4
  for (int first = 0; first < RUNNING_VECTORS; first += 4 / size, to += VECTOR_BYTES) {
    vint low[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
      low[k] = v_and(change(x[first + k % (4 / size)]), i32_splat(size == 1 ? 0xFF : 0xFFFF));
    v_store(to,
            size == 2 ? u16_from_i32(low[0], low[1]) : u8_from_i32(low[0], low[1], low[2], low[3]));
  }
}

#define FROM_32(name, size, change) NARROWING(name, size, 4, store_from_32, size, change)
FROM_32(i32_to_u8, 1, unchanged)
FROM_32(f32_to_u8, 1, truncated)
FROM_32(i32_to_u16, 2, unchanged)
FROM_32(f32_to_f16, 2, to_half)

PC_INLINE void store_bytes(const vint x[], char *to) {
  const vint low = i16_splat(0xFF);
#pragma GCC unroll 4
  for (int k = 0; k < RUNNING_VECTORS; k += 2, to += VECTOR_BYTES)
    v_store(to, u8_from_i16(v_and(x[k], low), v_and(x[k + 1], low)));
}
NARROWING(u16_to_u8, 1, 2, store_bytes)

PC_INLINE vint low_words(vint a, vint b) { return v_order(i32_evens(a, b)); }
PC_INLINE vint truncated_f64(vint a, vint b) {
  return i32_round_f64(f64_trunc(f64_from_bits(a)), f64_trunc(f64_from_bits(b)));
}
PC_INLINE vint rounded_f64(vint a, vint b) {
  return f32_bits(f32_from_f64(f64_from_bits(a), f64_from_bits(b)));
}

PC_INLINE void store_from_64(const vint x[], char *to, vint join(vint, vint)) {
#pragma GCC unroll 4
  for (int k = 0; k < RUNNING_VECTORS; k += 2, to += VECTOR_BYTES)
    v_store(to, join(x[k], x[k + 1]));
}
NARROWING(i64_to_i32, 4, 8, store_from_64, low_words)
NARROWING(f64_to_i32, 4, 8, store_from_64, truncated_f64)
NARROWING(f64_to_f32, 4, 8, store_from_64, rounded_f64)

typedef struct {
  vint low, high;
} wide;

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

PC_INLINE void load_as_64(vint x[], const char *from, int size, vint load(const char *),
                          wide widen(vint)) {
#pragma GCC unroll 4
  for (int k = 0; k < RUNNING_VECTORS; k += 2, from += I32_LANES * size) {
    const wide pair = widen(load(from));
    x[k] = pair.low, x[k + 1] = pair.high;
  }
}

#define TO_64(name, size, load, widen) WIDENING(name, size, 8, load_as_64, size, load, widen)
TO_64(u8_to_i64, 1, load_u8, zero_extended)
TO_64(i32_to_i64, 4, load_32, sign_extended)
TO_64(u32_to_i64, 4, load_32, zero_extended)
TO_64(u8_to_f64, 1, load_u8, of_integers)
TO_64(u16_to_f64, 2, load_u16, of_integers)
TO_64(i32_to_f64, 4, load_32, of_integers)
TO_64(u32_to_f64, 4, load_32, of_unsigned)
TO_64(f32_to_f64, 4, load_32, of_floats)

// Each half becomes the mantissa of a power of two, which comes off exactly. Only the sum rounds.
PC_INLINE vint from_halves(vint x, double less) {
  const vint high = v_or(BITS(as_u64(x) >> 32), f64_bits(f64_splat(0x1p84)));
  const vint low = v_or(BITS(as_u64(x) & UINT32_MAX), f64_bits(f64_splat(0x1p52)));
  return f64_bits(
      f64_add(f64_sub(f64_from_bits(high), f64_splat(0x1p84 + 0x1p52 + less)), f64_from_bits(low)));
}
LANE_STEP(u64_to_f64, from_halves(x, 0))
LANE_STEP(i64_to_f64, from_halves(BITS(as_u64(x) ^ 1ull << 63), 0x1p63))

// NumPy leaves a float that does not fit to the CPU. These give what x86 does.
PC_INLINE int64_t whole_part(double x) {
  return x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : INT64_MIN;
}

ONE_BY_ONE(i64_to_f32, float, int64_t, a)
ONE_BY_ONE(u64_to_f32, float, uint64_t, a)
RARELY_ONE_BY_ONE(f64_to_i64, int64_t, double, whole_part(a),
                  v_not(f64_gt(f64_splat(0x1p50), f64_abs(f64_from_bits(a)))),
                  small_i64_from_f64(f64_trunc(f64_from_bits(a))))
ONE_BY_ONE(f64_to_u64, uint64_t, double,
           a >= 0x1p63 ? (uint64_t)whole_part(a - 0x1p63) ^ 1ull << 63 : (uint64_t)whole_part(a))

PC_KERNELS(LISTED_STEP(f32_to_i32), LISTED_STEP(i32_to_f32), LISTED_STEP(u8_to_u16),
           LISTED_STEP(u8_to_i32), LISTED_STEP(i8_to_i32), LISTED_STEP(u16_to_i32),
           LISTED_STEP(i16_to_i32), LISTED_STEP(u8_to_f32), LISTED_STEP(u16_to_f32),
           LISTED_STEP(i16_to_f32), LISTED_STEP(f16_to_f32), LISTED_STEP(i32_to_u8),
           LISTED_STEP(f32_to_u8), LISTED_STEP(i32_to_u16), LISTED_STEP(f32_to_f16),
           LISTED_STEP(u16_to_u8), LISTED_STEP(i64_to_i32), LISTED_STEP(f64_to_i32),
           LISTED_STEP(f64_to_f32), LISTED_STEP(u8_to_i64), LISTED_STEP(i32_to_i64),
           LISTED_STEP(u32_to_i64), LISTED_STEP(u8_to_f64), LISTED_STEP(u16_to_f64),
           LISTED_STEP(i32_to_f64), LISTED_STEP(u32_to_f64), LISTED_STEP(f32_to_f64),
           LISTED_STEP(u64_to_f64), LISTED_STEP(i64_to_f64), LISTED(i64_to_f32), LISTED(u64_to_f32),
           LISTED(f64_to_i64), LISTED(f64_to_u64));
