// The vector vocabulary. scalar.h defines what each word means; every ISA gives the same bytes,
// except where a comment there says otherwise.
//
// `vint` holds integer lanes of any width, and masks, whose lanes are all ones or all zeros.
// `vf32` and `vf64` hold floats. A word starts with its lane type, or `v_` if any will do.
//
// Lanes are in memory order. The zip, pack, widen and lookup words work within each 16-byte block,
// which is free on every ISA: a pack undoes a zip, and memory order is kept by `v_order` after a
// pack alone, or `v_spread` before a zip alone.
//
// The AVX-512 build defines PC_AVX512 for all files, and PC_AVX2 too for those that keep 32-byte
// vectors.
#pragma once

#include <string.h>

#include "kernel.h"

#if defined(PC_AVX2)
#include "simd/avx2.h"
#elif defined(PC_AVX512)
#include "simd/avx512.h"
#elif defined(PC_SSE4)
#include "simd/sse4.h"
#elif defined(PC_NEON)
#include "simd/neon.h"
#else
#include "simd/scalar.h"
#endif

enum {
  U8_LANES = VECTOR_BYTES,
  I16_LANES = VECTOR_BYTES / 2,
  I32_LANES = VECTOR_BYTES / 4,
  F32_LANES = VECTOR_BYTES / 4,
  F64_LANES = VECTOR_BYTES / 8,
};

// Words that are the same few steps on every ISA.

WORD vint v_zero(void) { return i32_splat(0); }
WORD vint v_not(vint a) { return v_xor(a, i32_splat(-1)); }
WORD vint i16_sign(vint a) { return i16_shr(a, 15); }
WORD vint i32_sign(vint a) { return i32_shr(a, 31); }

WORD vint u8_widen0(vint a) { return u8_zip0(a, v_zero()); }
WORD vint u8_widen1(vint a) { return u8_zip1(a, v_zero()); }
WORD vint u16_widen0(vint a) { return i16_zip0(a, v_zero()); }
WORD vint u16_widen1(vint a) { return i16_zip1(a, v_zero()); }

// Saturating, in memory order.
WORD vint u8_from_i16(vint a, vint b) { return v_order(u8_pack_i16(a, b)); }
WORD vint i16_from_i32(vint a, vint b) { return v_order(i16_pack_i32(a, b)); }
WORD vint u16_from_i32(vint a, vint b) { return v_order(u16_pack_i32(a, b)); }

// Narrows 64-bit masks to 32 bits.
WORD vint i32_from_masks(vint a, vint b) { return v_order(i32_evens(a, b)); }

WORD vint u32_div255(vint a) { return u32_shr(u32_mulhi(a, i32_splat((int32_t)0x80808081)), 7); }

WORD vf32 f32_select(vint mask, vf32 a, vf32 b) {
  return f32_from_bits(v_select(mask, f32_bits(a), f32_bits(b)));
}
WORD vf64 f64_select(vint mask, vf64 a, vf64 b) {
  return f64_from_bits(v_select(mask, f64_bits(a), f64_bits(b)));
}

// Copies a few bytes without a call. The two ranges do not overlap.
PC_INLINE void copy_short(void *target, const void *source, int64_t bytes) {
  char *to = target;
  const char *from = source;
  if (bytes >= 16) {
    for (int64_t at = 0; at < bytes - 16; at += 16) {
      memcpy(to + at, from + at, 16);
      __asm__("" : "+r"(at)); // or the compiler turns the loop back into a call
    }
    memcpy(to + bytes - 16, from + bytes - 16, 16);
  } else if (bytes >= 8) {
    memcpy(to, from, 8);
    memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes >= 4) {
    memcpy(to, from, 4);
    memcpy(to + bytes - 4, from + bytes - 4, 4);
  } else {
    if (bytes & 2)
      memcpy(to, from, 2);
    if (bytes & 1)
      to[bytes & 2] = from[bytes & 2];
  }
}
