#pragma once

WORD vf64 f64_load_f32(const float *p) { return LANES(f64, p[i]); }
WORD vint i64_load_i32(const void *p) { return LANES(i64, load_bytes(p, 8).i32[i]); }

// The bits of floats as integers in the same order. Both zeros give 0, and NaN lies beyond
// infinity.
WORD vint i32_rank_f32(vint a) {
  return LANES(i32, a.i32[i] < 0 ? -(a.i32[i] & INT32_MAX) : a.i32[i]);
}
