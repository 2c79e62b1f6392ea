// The block words of blocks_single.h on AVX2. Broadcasts and blends need no shuffle unit, and beat
// the gather instructions on AMD's cores and on Intel's with the Downfall microcode.
#pragma once

PC_INLINE vint splat32(const char *from) { return _mm256_set1_epi32((int32_t)load32(from)); }
PC_INLINE vint splat64(const char *from) { return _mm256_set1_epi64x((int64_t)load64(from)); }

PC_INLINE vint gather32(const char *base, const int32_t *offsets) {
  vint pairs[4];
  for (int k = 0; k < 4; k++)
    pairs[k] = _mm256_blend_epi32(splat32(base + offsets[2 * k]),
                                  splat32(base + offsets[2 * k + 1]), 0xAA);
  return _mm256_blend_epi32(_mm256_blend_epi32(pairs[0], pairs[1], 0xCC),
                            _mm256_blend_epi32(pairs[2], pairs[3], 0xCC), 0xF0);
}

PC_INLINE vint gather64(const char *base, const int32_t *offsets) {
  return _mm256_blend_epi32(
      _mm256_blend_epi32(splat64(base + offsets[0]), splat64(base + offsets[1]), 0xCC),
      _mm256_blend_epi32(splat64(base + offsets[4]), splat64(base + offsets[5]), 0xCC), 0xF0);
}

PC_INLINE vint gather_blocks(const char *base, const int32_t *offsets, int step) {
  return _mm256_loadu2_m128i((const void *)(base + offsets[step]),
                             (const void *)(base + offsets[0]));
}

PC_INLINE void scatter_blocks(char *to, int64_t distance, vint a, int bytes) {
  if (__builtin_constant_p(distance) && distance == BLOCK && bytes == BLOCK) {
    v_store(to, a);
    return;
  }
  store_block(to, (block32)_mm256_castsi256_si128(a), bytes);
  store_block(to + distance, (block32)_mm256_extracti128_si256(a, 1), bytes);
}

PC_INLINE void store_halves(char *first, char *second, vint a) {
  _mm256_storeu2_m128i((void *)second, (void *)first, a);
}

PC_INLINE vf32 f32_unzip(vint a, vint b, int odd) {
  return odd ? _mm256_shuffle_ps((vf32)a, (vf32)b, 0xDD)
             : _mm256_shuffle_ps((vf32)a, (vf32)b, 0x88);
}

PC_INLINE vint u8_sum_pairs(vint a) { return _mm256_maddubs_epi16(a, u8_splat(1)); }
