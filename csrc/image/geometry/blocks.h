// Loads and stores that fill and empty a vector's 16-byte blocks from separate places.
#pragma once

#include "simd/simd.h"

enum { BLOCK = 16, BLOCKS = VECTOR_BYTES / BLOCK, ZERO_BYTE = 0x80 /* as a lookup index */ };

typedef uint32_t block32 __attribute__((vector_size(BLOCK)));
typedef uint64_t block64 __attribute__((vector_size(BLOCK)));

PC_INLINE uint32_t load32(const char *from) {
  uint32_t bits;
  memcpy(&bits, from, sizeof bits);
  return bits;
}

PC_INLINE uint64_t load64(const char *from) {
  uint64_t bits;
  memcpy(&bits, from, sizeof bits);
  return bits;
}

enum { BYTES_AHEAD = 1536 }; // along a row, to where prefetching pays

// The address may lie outside any operand, since a prefetch reads nothing.
PC_INLINE void prefetch(const void *base, int64_t offset) {
  __builtin_prefetch((void *)((uintptr_t)base + offset));
}

// Compilers turn these initialisers into lane loads.
PC_INLINE block32 gather32_block(const char *base, const int32_t *offsets) {
  return (block32){load32(base + offsets[0]), load32(base + offsets[1]), load32(base + offsets[2]),
                   load32(base + offsets[3])};
}

PC_INLINE block64 gather64_block(const char *base, const int32_t *offsets) {
  return (block64){load64(base + offsets[0]), load64(base + offsets[1])};
}

// Stores the first 8, 12 or 16 bytes.
PC_INLINE void store_block(char *to, block32 block, int bytes) {
  if (bytes == BLOCK) {
    memcpy(to, &block, BLOCK);
    return;
  }
  if (bytes & 8)
    memcpy(to, &(uint64_t){((block64)block)[0]}, 8);
  if (bytes & 4)
    memcpy(to + bytes - 4, &(uint32_t){block[bytes / 4 - 1]}, 4);
}

#if defined(PC_AVX2)
#include "image/geometry/blocks_avx2.h"
#elif defined(PC_AVX512)
#include "image/geometry/blocks_avx512.h"
#else
#include "image/geometry/blocks_single.h"
#endif
