// The words of real_lanes.h on AVX2.
#pragma once

enum { HALF_LANES = REAL_LANES / 2 };

// Transposes the two 16-byte squares that HALF_LANES vectors hold side by side.
PC_INLINE void transpose_blocks(vreal rows[HALF_LANES]) {
#if defined(PC_FLOAT64)
  const vreal first = _mm256_unpacklo_pd(rows[0], rows[1]);
  rows[1] = _mm256_unpackhi_pd(rows[0], rows[1]), rows[0] = first;
#else
  const vreal low[] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
  const vreal high[] = {_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
  rows[0] = _mm256_shuffle_ps(low[0], low[1], 0x44);
  rows[1] = _mm256_shuffle_ps(low[0], low[1], 0xEE);
  rows[2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
  rows[3] = _mm256_shuffle_ps(high[0], high[1], 0xEE);
#endif
}

PC_INLINE void transpose(vreal square[REAL_LANES]) {
  for (int k = 0; k < HALF_LANES; k++) {
    const vint upper = (vint)square[k], lower = (vint)square[k + HALF_LANES];
    square[k] = (vreal)_mm256_inserti128_si256(upper, _mm256_castsi256_si128(lower), 1);
    square[k + HALF_LANES] = (vreal)_mm256_permute2x128_si256(upper, lower, 0x31);
  }
  transpose_blocks(square);
  transpose_blocks(square + HALF_LANES);
}

// Loading by halves crosses the blocks without a shuffle.
PC_INLINE void load_transposed(vreal columns[REAL_LANES], const real *p, int64_t step) {
  for (int half = 0; half < REAL_LANES; half += HALF_LANES) {
    for (int k = 0; k < HALF_LANES; k++)
      columns[half + k] =
          (vreal)_mm256_loadu2_m128((const float *)(p + (k + HALF_LANES) * step + half),
                                    (const float *)(p + k * step + half));
    transpose_blocks(columns + half);
  }
}

PC_INLINE real lane_sum(vreal a) {
#if defined(PC_FLOAT64)
  const __m128d pair = _mm_add_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
  return _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)));
#else
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
  const __m128 pair = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)));
#endif
}

// Lanes that are masked off are not touched, and cannot fault.
#if defined(PC_AVX512)
PC_INLINE vreal load_masked(const real *p, int64_t count) {
  return (vreal)_mm256_maskz_loadu_ps((1u << count * sizeof(real) / 4) - 1, p);
}

PC_INLINE void store_masked(real *p, vreal a, int64_t count) {
  _mm256_mask_storeu_ps(p, (1u << count * sizeof(real) / 4) - 1, (vf32)a);
}
#else
PC_INLINE vreal load_masked(const real *p, int64_t count) {
  static const int32_t masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  return (vreal)_mm256_maskload_ps((const float *)p, v_load(masks + 8 - count * (8 / REAL_LANES)));
}
#endif
