// The block words of blocks_single.h on AVX2. Lane loads beat the gather instructions on AMD's
// cores.
#pragma once

PC_INLINE vint gather32(const char *base, const int32_t *offsets) {
  return _mm256_set_m128i((__m128i)gather32_block(base, offsets + 4),
                          (__m128i)gather32_block(base, offsets));
}

PC_INLINE vint gather64(const char *base, const int32_t *offsets) {
  return _mm256_set_m128i((__m128i)gather64_block(base, offsets + 4),
                          (__m128i)gather64_block(base, offsets));
}

PC_INLINE vint gather_blocks(const char *base, const int32_t *offsets, int step) {
  return _mm256_loadu2_m128i((const void *)(base + offsets[step]),
                             (const void *)(base + offsets[0]));
}

PC_INLINE void scatter_blocks(char *to, int64_t distance, vint a, int bytes) {
  if (__builtin_constant_p(distance) && distance == bytes) {
    static const int32_t kept[2][8] = {{0, 1, 4, 5}, {0, 1, 2, 4, 5, 6}};
    if (bytes == BLOCK) {
      v_store(to, a);
      return;
    }
    a = _mm256_permutevar8x32_epi32(a, v_load(kept[bytes == 12]));
    store_block(to, (block32)_mm256_castsi256_si128(a), BLOCK);
    if (bytes == 12)
      store_block(to + BLOCK, (block32)_mm256_extracti128_si256(a, 1), 8);
    return;
  }
  store_block(to, (block32)_mm256_castsi256_si128(a), bytes);
  store_block(to + distance, (block32)_mm256_extracti128_si256(a, 1), bytes);
}

PC_INLINE void store_halves(char *first, char *second, vint a) {
  _mm256_storeu2_m128i((void *)second, (void *)first, a);
}

PC_INLINE void store_as_bytes(char *to, const vint *lanes) {
  const vint halves = i16_pack_i32(lanes[0], lanes[1]);
  const __m128i bytes =
      _mm_packus_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  _mm_storeu_si128((void *)to, _mm_shuffle_epi32(bytes, 0xD8));
}
