// Which of Winograd's results can be trusted.
//
// A result's error follows all of its tile: it is a few ε·‖tile‖·‖filter‖, in Euclidean lengths. It
// should follow only S, the sum of the magnitudes of the result's own terms. So a result is kept if
// S is known to reach a share of that product, its `need`, and is otherwise summed directly.
//
// S is at least the result's own magnitude. Also, for any `level` m, and with (m - |w|) cut off at
// 0,
//
//     Σ|x||w| ≥ m·Σ|x| - Σ|x|(m - |w|) ≥ m·Σ|x| - ‖x‖·‖m - |w|‖,
//
// which takes only two numbers for each patch and two for each filter. A length is NaN if the
// transforms could overflow, so that nothing reaches the need.
#pragma once

#include "nn/arithmetic.h"
#include "nn/conv/conv_winograd.h"

#define LOST_SQUARES 0x1p-120f // what a sum of squares may have lost by underflow

struct filter_sizes {
  float level[CHUNK], shortfall[CHUNK];  // m, and ‖m - |w|‖
  float need[CHUNK];                     // for a tile of length 1
  _Alignas(PC_ALIGNMENT) float likeness; // see `need_of`
};

struct tile_sizes {
  float sum[MOST_TILE * MOST_TILE], length[MOST_TILE * MOST_TILE]; // Σ|x| and ‖x‖ of each patch
  float least_sum, most_ratio;                                     // the latter of length to sum
  float whole_length;
};

void measure_filters(const scheme *s, chunk k, filter_sizes *sizes) PC_SYMBOL(measure_filters);
void measure_tiles(const scheme *s, const place *tiles, int64_t count, tile_sizes *sizes)
    PC_SYMBOL(measure_tiles);

// Replaces the sums of the filters from `first` whose lanes are set in `wanted`, at one pixel whose
// patch has `magnitude` for its Σ|x|.
void mend_lanes(const scheme *s, const chunk *k, const filter_sizes *sizes, place at, int64_t first,
                vint wanted, float magnitude, vf32 need, vf32 *sums) PC_SYMBOL(mend_lanes);

PC_INLINE vf32 largest_of(const vf32 *results, int count) {
  vint bits[2] = {f32_bits(f32_abs(results[0])), f32_bits(f32_abs(results[1]))};
  UNROLLED_FOR (int i = 2; i < count; i++) // magnitudes sort as integers
    bits[i % 2] = i32_max(bits[i % 2], f32_bits(f32_abs(results[i])));
  return f32_from_bits(i32_max(bits[0], bits[1]));
}

// For a vector of filters from the chunk's `first`, given the `largest` of their results in the
// tile. That comes near ‖tile‖·‖filter‖ only if the channels' terms are alike, and then their
// rounding errors may add up and not cancel.
PC_INLINE vf32 need_of(float tile_length, const filter_sizes *filters, int64_t first,
                       vf32 largest) {
  const vf32 usual = f32_times(f32_load(filters->need + first), tile_length);
  if (!filters->likeness)
    return usual;
  const vf32 share = f32_div(f32_times(largest, filters->likeness), f32_plus(usual, 0x1p-126f));
  return at_least(usual, f32_mul(largest, at_most(share, f32_splat(0.5f))));
}

// Whether `terms` reach `need_of`, found without dividing. It leaves a margin, so that the two
// never disagree by rounding.
PC_INLINE bool is_plainly_enough(vf32 terms, float tile_length, const filter_sizes *filters,
                                 int64_t first, vf32 largest) {
  const vf32 usual = f32_times(f32_load(filters->need + first), tile_length);
  const vf32 fewer = f32_times(terms, 0.99f);
  const vf32 alike =
      f32_fma(f32_times(largest, filters->likeness), largest, f32_splat(LOST_SQUARES));
  return !v_any(v_not(v_and(f32_ge(fewer, usual),
                            v_or(f32_ge(fewer, largest), f32_gt(f32_mul(fewer, usual), alike)))));
}

// The bound on Σ|x||w|, for a patch whose sum and length are these. It may be negative.
PC_INLINE vf32 least_terms(const filter_sizes *filters, int64_t first, float sum, float length) {
  return f32_fma(f32_load(filters->shortfall + first), f32_splat(-length),
                 f32_mul(f32_load(filters->level + first), f32_splat(sum)));
}

PC_INLINE vf32 least_terms_in_tile(const tile_sizes *tile, const filter_sizes *filters,
                                   int64_t first) {
  return at_least(least_terms(filters, first, tile->least_sum, tile->least_sum * tile->most_ratio),
                  VZERO);
}

// The lanes where a result's `terms`, with the bias and the residual, fall short of `need`.
PC_INLINE vint lanes_at_risk(vf32 result, vf32 terms, vf32 bias, vf32 residual, vf32 need,
                             float lower_limit) {
  // The error is far less than `need`, so a result below this is clamped to the lower limit
  // whatever its error.
  const vf32 hidden = f32_fma(need, f32_splat(-0x1p-6f), f32_splat(lower_limit));
  return v_not(v_or(f32_ge(f32_add(terms, f32_add(f32_abs(bias), f32_abs(residual))), need),
                    f32_gt(hidden, f32_add(f32_add(result, bias), residual))));
}

PC_INLINE bool is_enough(vf32 terms, vf32 bias, vf32 need) {
  return !v_any(v_not(f32_ge(f32_add(terms, f32_abs(bias)), need)));
}
