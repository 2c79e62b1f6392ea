// The block words of blocks_single.h on AVX-512.
#pragma once

PC_INLINE vint join_blocks(__m128i a, __m128i b, __m128i c, __m128i d) {
  return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(b, a)), _mm256_set_m128i(d, c),
                            1);
}

PC_INLINE vint gather32(const char *base, const int32_t *offsets) {
  return join_blocks(
      (__m128i)gather32_block(base, offsets), (__m128i)gather32_block(base, offsets + 4),
      (__m128i)gather32_block(base, offsets + 8), (__m128i)gather32_block(base, offsets + 12));
}

PC_INLINE vint gather64(const char *base, const int32_t *offsets) {
  return join_blocks(
      (__m128i)gather64_block(base, offsets), (__m128i)gather64_block(base, offsets + 4),
      (__m128i)gather64_block(base, offsets + 8), (__m128i)gather64_block(base, offsets + 12));
}

PC_INLINE vint gather_blocks(const char *base, const int32_t *offsets, int step) {
  __m128i blocks[BLOCKS];
  for (int b = 0; b < BLOCKS; b++)
    blocks[b] = _mm_loadu_si128((const void *)(base + offsets[b * step]));
  return join_blocks(blocks[0], blocks[1], blocks[2], blocks[3]);
}

PC_INLINE void scatter_blocks(char *to, int64_t distance, vint a, int bytes) {
  if (__builtin_constant_p(distance) && distance == bytes) {
    static const int32_t kept[3][16] = {
        {0, 4, 8, 12}, {0, 1, 4, 5, 8, 9, 12, 13}, {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14}};
    if (bytes == BLOCK) {
      v_store(to, a);
      return;
    }
    a = _mm512_permutexvar_epi32(v_load(kept[bytes / 4 - 1]), a);
    if (bytes & 8)
      _mm256_storeu_si256((void *)to, _mm512_castsi512_si256(a));
    if (bytes & 4)
      _mm_storeu_si128((void *)(to + 4 * (bytes & 8)),
                       bytes & 8 ? _mm512_extracti32x4_epi32(a, 2) : _mm512_castsi512_si128(a));
    return;
  }
  store_block(to, (block32)_mm512_castsi512_si128(a), bytes);
  store_block(to + distance, (block32)_mm512_extracti32x4_epi32(a, 1), bytes);
  store_block(to + 2 * distance, (block32)_mm512_extracti32x4_epi32(a, 2), bytes);
  store_block(to + 3 * distance, (block32)_mm512_extracti32x4_epi32(a, 3), bytes);
}

PC_INLINE void store_halves(char *first, char *second, vint a) {
  _mm256_storeu_si256((void *)first, _mm512_castsi512_si256(a));
  _mm256_storeu_si256((void *)second, _mm512_extracti64x4_epi64(a, 1));
}

PC_INLINE void store_as_bytes(char *to, const vint *lanes) {
  _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8(lanes[0]));
}
