// What the statistics need beyond the vocabulary. words_scalar.h defines what each word means.
#pragma once

#include "simd/simd.h"

#if defined(PC_AVX2)
#include "image/statistics/words_avx2.h"
#elif defined(PC_AVX512)
#include "image/statistics/words_avx512.h"
#elif defined(PC_SSE4)
#include "image/statistics/words_sse4.h"
#elif defined(PC_NEON)
#include "image/statistics/words_neon.h"
#else
#include "image/statistics/words_scalar.h"
#endif

enum { MAX_CHANNELS = 4, PREFETCH_DISTANCE = 2048 };
enum { BLOCK_BYTES = 16, BLOCKS = VECTOR_BYTES / BLOCK_BYTES };

// Hides where a vector came from. GCC then keeps a running result in one register, where it would
// copy it at each turn of a loop.
WORD vint v_settled(vint a) {
#if defined(PC_AVX2) || defined(PC_AVX512)
  __asm__("" : "+v"(a));
#elif defined(PC_NEON)
  __asm__("" : "+w"(a));
#endif
  return a;
}

// The compiler would repeat a load for each use, which costs much where it straddles two lines.
WORD vint v_load_once(const void *p) { return v_settled(v_load(p)); }

#if VECTOR_BYTES == 16
WORD vint v_last_block(vint a) { return a; } // in every block
WORD vint v_previous_block(vint a) {         // zeros in the first
  (void)a;
  return v_zero();
}
#endif

// Moves each block's bytes up, and brings in zeros.
WORD vint v_shift_bytes(vint a, int bytes) {
  static const uint8_t slide[] = {128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128,
                                  128, 128, 128, 128, 128, 0,   1,   2,   3,   4,   5,
                                  6,   7,   8,   9,   10,  11,  12,  13,  14,  15};
  return u8_lookup(a, v_load_block(slide + BLOCK_BYTES - bytes));
}

// Exchanges bytes that are `distance` apart, a power of two.
WORD vint v_swap_bytes(vint a, int distance) {
  static const uint8_t positions[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#if VECTOR_BYTES > 16
  if (distance >= BLOCK_BYTES)
    return v_swap_blocks(a, distance);
#endif
  return u8_lookup(a, v_xor(v_load_block(positions), u8_splat(distance)));
}

WORD vint u32_max(vint a, vint b) {
#if defined(X86)
  return X86(max_epu32)(a, b);
#elif defined(PC_NEON)
  return (vint)vmaxq_u32(U32(a), U32(b));
#else
  return v_not(u32_min(v_not(a), v_not(b)));
#endif
}

// Lanes of 64 bits, for which the compiler chooses the instructions.
typedef int64_t i64_lanes __attribute__((vector_size(VECTOR_BYTES)));

WORD i64_lanes i64_lanes_of(vint a) {
  i64_lanes lanes;
  v_store(&lanes, a);
  return lanes;
}
WORD vint i64_bits(i64_lanes lanes) { return v_load(&lanes); }
WORD vint i64_splat(int64_t x) { return i64_bits((i64_lanes){0} + x); }
WORD vint i64_load_u32(const void *p) { return v_and(i64_load_i32(p), i64_splat(UINT32_MAX)); }
WORD vint i64_add(vint a, vint b) { return i64_bits(i64_lanes_of(a) + i64_lanes_of(b)); }
WORD vint i64_sub(vint a, vint b) { return i64_bits(i64_lanes_of(a) - i64_lanes_of(b)); }
WORD vint i64_eq(vint a, vint b) { return i64_bits(i64_lanes_of(a) == i64_lanes_of(b)); }
WORD vint i64_gt(vint a, vint b) { return i64_bits(i64_lanes_of(a) > i64_lanes_of(b)); }

WORD int32_t i32_first(vint a) {
  int32_t lane;
  memcpy(&lane, &a, sizeof lane);
  return lane;
}

WORD int32_t i32_total(vint a) {
  for (int distance = VECTOR_BYTES / 2; distance >= 4; distance /= 2)
    a = i32_add(a, v_swap_bytes(a, distance));
  return i32_first(a);
}

WORD vint u8_sum_fours(vint a) { return i16_sum_pairs(u8_sum_pairs(a)); }
WORD int32_t u8_total(vint a) { return i32_total(u8_sum_fours(a)); }

// Keeps memory busy during other work. A prefetch beyond the image is ignored, not a fault.
PC_INLINE void prefetch_ahead(const void *now, int bytes) {
#pragma GCC unroll 8
  for (int at = 0; at < bytes; at += PC_ALIGNMENT)
    __builtin_prefetch((const void *)((uintptr_t)now + PREFETCH_DISTANCE + at));
}
