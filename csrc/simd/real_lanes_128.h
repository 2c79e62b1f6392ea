// The words of real_lanes.h on 16-byte vectors.
#pragma once

PC_INLINE void transpose(vreal square[REAL_LANES]) {
#if defined(PC_FLOAT64) && defined(PC_NEON)
  const vreal first = vzip1q_f64(square[0], square[1]);
  square[1] = vzip2q_f64(square[0], square[1]), square[0] = first;
#elif defined(PC_FLOAT64) && defined(PC_SSE4)
  const vreal first = _mm_unpacklo_pd(square[0], square[1]);
  square[1] = _mm_unpackhi_pd(square[0], square[1]), square[0] = first;
#elif defined(PC_FLOAT64)
  const double corner = square[0].f64[1];
  square[0].f64[1] = square[1].f64[0], square[1].f64[0] = corner;
#else
  vint halves[4];
  for (int k = 0; k < 4; k += 2) {
    halves[k / 2] = i32_evens(f32_bits(square[k]), f32_bits(square[k + 1]));
    halves[k / 2 + 2] = i32_odds(f32_bits(square[k]), f32_bits(square[k + 1]));
  }
  for (int k = 0; k < 2; k++) {
    square[k] = f32_from_bits(i32_evens(halves[2 * k], halves[2 * k + 1]));
    square[k + 2] = f32_from_bits(i32_odds(halves[2 * k], halves[2 * k + 1]));
  }
#endif
}

PC_INLINE void load_transposed(vreal columns[REAL_LANES], const real *p, int64_t step) {
  for (int k = 0; k < REAL_LANES; k++)
    columns[k] = REAL(load)(p + k * step);
  transpose(columns);
}

PC_INLINE real lane_sum(vreal a) {
  real lanes[4] = {0};
  REAL(store)(lanes, a);
  return REAL_LANES == 2 ? lanes[0] + lanes[1] : (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}
