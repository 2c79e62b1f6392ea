// Moving 8-bit values to and from 32-bit lanes. An int8 becomes a uint8 that is 128 larger when its
// top bit is flipped, so the kernels flip values and zero points alike and know only uint8.
#pragma once

#include "nn/partial.h"

enum {
  LARGEST_PRODUCT = 255 * 255,
  INT32_TERMS = INT32_MAX / LARGEST_PRODUCT, // so many products always fit
};

PC_INLINE uint8_t flip_of(const pc_view *view) { return view->dtype == PC_I8 ? 0x80 : 0; }

// Element `index` of a vector, or the only one of a scalar.
PC_INLINE const void *entry_of(const pc_view *view, int64_t index) {
  return view->ndim ? pc_row(view, index) : view->data;
}

// The zero point that goes with the flipped `values`.
PC_INLINE int64_t zero_of(const pc_view *zero, int64_t index, const pc_view *values) {
  const void *p = entry_of(zero, index);
  const int64_t given = zero->dtype == PC_I32  ? *(const int32_t *)p
                        : zero->dtype == PC_I8 ? *(const int8_t *)p
                                               : *(const uint8_t *)p;
  return given + flip_of(values);
}

#if VECTOR_BYTES == 64
PC_INLINE vint load_tail(const void *p, int size, int64_t count) {
  const vint bytes = load_some(p, count * size);
  return size == 1 ? _mm512_cvtepu8_epi32(_mm512_castsi512_si128(bytes)) : bytes;
}
#else
static __attribute__((noinline, unused)) vint load_tail(const void *p, int size, int64_t count) {
  uint8_t buffer[VECTOR_BYTES] = {0};
  copy_short(buffer, p, count * size);
  return size == 1 ? i32_load_u8(buffer) : v_load(buffer);
}
#endif

// Up to a vector of elements of 1 or 4 bytes, and zeros after `count` of them.
PC_INLINE vint load_lanes(const void *p, int size, int64_t count) {
  return count < I32_LANES ? load_tail(p, size, count) : size == 1 ? i32_load_u8(p) : v_load(p);
}

// Up to a vector of sums, each rounded once.
PC_INLINE vf32 f32_from_wide(const int64_t *sums, int64_t count) {
  float rounded[F32_LANES] = {0};
  for (int64_t i = 0; i < pc_min(count, F32_LANES); i++)
    rounded[i] = sums[i];
  return f32_load(rounded);
}

// `zero_of` for up to a vector of entries.
PC_INLINE vint zeros_of(const pc_view *zero, int64_t index, int64_t count, const pc_view *values) {
  if (!zero->ndim)
    return i32_splat(zero_of(zero, 0, values));
  const vint given = load_lanes(pc_row(zero, index), zero->itemsize, count);
  return i32_add(v_xor(given, i32_splat(flip_of(zero))),
                 i32_splat(flip_of(values) - flip_of(zero)));
}

PC_INLINE uint32_t i32_lane_sum(vint a) {
#if VECTOR_BYTES == 64
  return _mm512_reduce_add_epi32(a);
#else
  uint32_t lanes[I32_LANES], sum = 0;
  v_store(lanes, a);
  for (int i = 0; i < I32_LANES; i++)
    sum += lanes[i];
  return sum;
#endif
}

// The level nearest to `steps` from a zero point of 0 to 255, for `u8_from_i32` to saturate.
PC_INLINE vint level_of_number(vf32 steps, vint zero) {
  const vint capped = i32_min(f32_bits(steps), f32_bits(f32_splat(256))); // as floats sort
  return i32_add(i32_round_f32(f32_from_bits(capped)), zero);
}

PC_INLINE vint level_of(vf32 steps, vint zero) {
  return level_of_number(f32_from_bits(v_and(f32_bits(steps), f32_eq(steps, steps))), zero);
}

// The levels, as uint8, that an activation's bounds stand for.
typedef struct {
  uint8_t low, high;
} level_bounds;

PC_INLINE level_bounds levels_between(float low, float high, float scale, int zero) {
  if (low == -__builtin_inff() && high == __builtin_inff())
    return (level_bounds){0, 255};
  int32_t ends[2][I32_LANES];
  v_store(ends[0], level_of(f32_splat((low < high ? low : high) / scale), i32_splat(zero)));
  v_store(ends[1], level_of(f32_splat(high / scale), i32_splat(zero)));
  return (level_bounds){pc_clamp(pc_min(*ends[0], *ends[1]), 0, 255),
                        pc_clamp(pc_max(*ends[0], *ends[1]), 0, 255)};
}

PC_INLINE vint clamped_levels(vint levels, level_bounds b) {
  return u8_min(u8_max(levels, u8_splat(b.low)), u8_splat(b.high));
}

// (a * b + 2^30) >> 31, for b from 0 up.
PC_INLINE vint i32_mul_q31(vint a, int32_t b) {
#if defined(PC_NEON)
  return (vint)vqrdmulhq_n_s32((int32x4_t)a, b);
#elif defined(PC_SCALAR)
  return LANES(i32, ((int64_t)a.i32[i] * b + (1 << 30)) >> 31);
#else
  const vint half = odd_lanes(i32_splat(1 << 30));
  const vint even = X86(add_epi64)(X86(mul_epi32)(a, i32_splat(b)), half),
             odd = X86(add_epi64)(X86(mul_epi32)(odd_lanes(a), i32_splat(b)), half);
  return high_halves(X86(add_epi64)(even, even), X86(add_epi64)(odd, odd));
#endif
}

// Left to itself, the compiler makes all the products first, or adds into the wrong register.
PC_INLINE vint add_pairs(vint sum, vint a, vint b) {
#if defined(__AVX512VNNI__)
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "vm"(b));
#elif defined(PC_AVX2)
  __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sum) : "x"(i16_dot(a, b)));
#elif defined(PC_SSE4)
  __asm__ volatile("paddd %1, %0" : "+x"(sum) : "x"(i16_dot(a, b)));
#else
  sum = i32_add(sum, i16_dot(a, b));
#endif
  return sum;
}
