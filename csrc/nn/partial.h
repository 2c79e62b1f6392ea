// Loads, stores and copies of any number of bytes. Those of floats are in simd/real_lanes.h.
#pragma once

#include "simd/simd.h"

// The compiler does not unroll loops over 64-byte vectors early enough to keep them in registers.
#define UNROLLED_FOR _Pragma("GCC unroll 19") for

// Stops the compiler from keeping a pointer for each step of an unrolled loop, and spilling them.
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

#if VECTOR_BYTES == 64
enum { HAS_MASKS = true }; // so part of a vector costs no more than the whole

PC_INLINE __mmask64 first_bytes(int64_t bytes) {
  return bytes >= VECTOR_BYTES ? ~0ull : (1ull << bytes) - 1;
}

// Up to a vector, with zeros after the bytes.
PC_INLINE vint load_some(const void *from, int64_t bytes) {
  return __builtin_constant_p(bytes) && bytes >= VECTOR_BYTES
             ? v_load(from)
             : _mm512_maskz_loadu_epi8(first_bytes(bytes), from);
}

PC_INLINE void store_some(void *to, vint value, int64_t bytes) {
  if (__builtin_constant_p(bytes) && bytes >= VECTOR_BYTES)
    v_store(to, value);
  else
    _mm512_mask_storeu_epi8(to, first_bytes(bytes), value);
}
#else
enum { HAS_MASKS = false };

PC_INLINE vint load_some(const void *from, int64_t bytes) {
  if (bytes >= VECTOR_BYTES)
    return v_load(from);
  char lanes[VECTOR_BYTES] = {0};
  copy_short(lanes, from, bytes);
  return v_load(lanes);
}

PC_INLINE void store_some(void *to, vint value, int64_t bytes) {
  if (bytes >= VECTOR_BYTES) {
    v_store(to, value);
    return;
  }
  char lanes[VECTOR_BYTES];
  v_store(lanes, value);
  copy_short(to, lanes, bytes);
}
#endif

PC_INLINE vint lane_numbers(void) {
  static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return v_load(numbers);
}

// From 1 to VECTOR_BYTES: how far the next aligned vector is.
PC_INLINE int64_t bytes_to_boundary(const void *p) {
  return VECTOR_BYTES - (uintptr_t)p % VECTOR_BYTES;
}

// How many floats of a row to make first, so that the rest is aligned; 0 if that would not pay.
PC_INLINE int64_t head_of(const float *row, int64_t count) {
  return HAS_MASKS && count >= 16 * F32_LANES ? bytes_to_boundary(row) / sizeof *row % F32_LANES
                                              : 0;
}

PC_INLINE void fetch_bytes(const void *p, int bytes) {
  UNROLLED_FOR (int at = 0; at < bytes; at += 64)
    __builtin_prefetch((const char *)p + at);
}

// Calls nothing unless the bytes are many.
PC_INLINE void copy_run(void *to, const void *from, int64_t bytes) {
  if (bytes < VECTOR_BYTES) {
    if (HAS_MASKS)
      store_some(to, load_some(from, bytes), bytes);
    else
      copy_short(to, from, bytes);
  } else if (bytes > 1024) {
    memcpy(to, from, bytes);
  } else {
    const int64_t last = bytes - VECTOR_BYTES;
    for (int64_t at = 0; at < last; at += VECTOR_BYTES) {
      v_store((char *)to + at, v_load((const char *)from + at));
      __asm__("" : "+r"(at)); // or the compiler turns the loop back into a call
    }
    v_store((char *)to + last, v_load((const char *)from + last));
  }
}

PC_INLINE void add_run(float *to, const float *from, int64_t count) {
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + F32_LANES <= count; i += F32_LANES)
    f32_store(to + i, f32_add(f32_load(to + i), f32_load(from + i)));
  for (; i < count; i++)
    to[i] += from[i];
}
