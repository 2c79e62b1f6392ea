// The words of real_lanes.h on 64-byte vectors.
#pragma once

enum { HALF_LANES = REAL_LANES / 2, QUARTER_LANES = REAL_LANES / 4 };

// Transposes the four 16-byte squares that QUARTER_LANES vectors hold side by side.
PC_INLINE void transpose_blocks(vreal rows[QUARTER_LANES]) {
#if defined(PC_FLOAT64)
  const vreal first = _mm512_unpacklo_pd(rows[0], rows[1]);
  rows[1] = _mm512_unpackhi_pd(rows[0], rows[1]), rows[0] = first;
#else
  const vreal low[] = {_mm512_unpacklo_ps(rows[0], rows[1]), _mm512_unpacklo_ps(rows[2], rows[3])};
  const vreal high[] = {_mm512_unpackhi_ps(rows[0], rows[1]), _mm512_unpackhi_ps(rows[2], rows[3])};
  rows[0] = _mm512_shuffle_ps(low[0], low[1], 0x44);
  rows[1] = _mm512_shuffle_ps(low[0], low[1], 0xEE);
  rows[2] = _mm512_shuffle_ps(high[0], high[1], 0x44);
  rows[3] = _mm512_shuffle_ps(high[0], high[1], 0xEE);
#endif
}

// Makes half of the columns. `upper[k]` has those halves of the rows k and k + QUARTER_LANES, and
// `lower[k]` of the rows that are HALF_LANES further down.
PC_INLINE void transpose_halves(vreal columns[HALF_LANES], const vf32 upper[], const vf32 lower[]) {
  for (int k = 0; k < QUARTER_LANES; k++) {
    columns[k] = (vreal)_mm512_shuffle_f32x4(upper[k], lower[k], 0x88);
    columns[k + QUARTER_LANES] = (vreal)_mm512_shuffle_f32x4(upper[k], lower[k], 0xDD);
  }
  transpose_blocks(columns);
  transpose_blocks(columns + QUARTER_LANES);
}

PC_INLINE void transpose(vreal square[REAL_LANES]) {
  vf32 left[HALF_LANES], right[HALF_LANES];
#pragma GCC unroll 8
  for (int k = 0; k < HALF_LANES; k++) {
    const vreal *row = square + k + (k & QUARTER_LANES);
    left[k] = _mm512_shuffle_f32x4((vf32)row[0], (vf32)row[QUARTER_LANES], 0x44);
    right[k] = _mm512_shuffle_f32x4((vf32)row[0], (vf32)row[QUARTER_LANES], 0xEE);
  }
  transpose_halves(square, left, left + QUARTER_LANES);
  transpose_halves(square + HALF_LANES, right, right + QUARTER_LANES);
}

// Loading by halves saves a round of shuffles.
PC_INLINE void load_transposed(vreal columns[REAL_LANES], const real *p, int64_t step) {
#pragma GCC unroll 2
  for (int half = 0; half < REAL_LANES; half += HALF_LANES) {
    vf32 pairs[HALF_LANES];
#pragma GCC unroll 8
    for (int k = 0; k < HALF_LANES; k++) {
      const real *row = p + (k + (k & QUARTER_LANES)) * step + half;
      pairs[k] =
          _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps((const float *)row)),
                             _mm256_loadu_ps((const float *)(row + QUARTER_LANES * step)), 1);
    }
    transpose_halves(columns + half, pairs, pairs + QUARTER_LANES);
  }
}

PC_INLINE real lane_sum(vreal a) {
#if defined(PC_FLOAT64)
  return _mm512_reduce_add_pd(a);
#else
  return _mm512_reduce_add_ps(a);
#endif
}

// Lanes that are masked off are not touched, and cannot fault.
PC_INLINE vreal load_masked(const real *p, int64_t count) {
  return (vreal)_mm512_maskz_loadu_ps((1u << count * sizeof(real) / 4) - 1, p);
}

PC_INLINE void store_masked(real *p, vreal a, int64_t count) {
  _mm512_mask_storeu_ps(p, (1u << count * sizeof(real) / 4) - 1, (vf32)a);
}
