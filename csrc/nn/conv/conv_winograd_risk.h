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

// Replaces the sums of the filters from `first` whose lanes are set in `wanted`, at one pixel.
void sum_directly(const scheme *s, const chunk *k, const filter_sizes *sizes, place at,
                  int64_t first, vint wanted, vf32 *sums) PC_SYMBOL(sum_directly);

// For a vector of filters from the chunk's `first`, given all their results in the tile. These come
// near ‖tile‖·‖filter‖ only if the channels' terms are alike, and then their rounding errors may
// add up and not cancel.
PC_INLINE vf32 need_of(const tile_sizes *tile, const filter_sizes *filters, int64_t first,
                       const vf32 *results, int count) {
  const vf32 usual = f32_times(f32_load(filters->need + first), tile->whole_length);
  if (!filters->likeness)
    return usual;
  vint bits[2] = {v_zero(), v_zero()}; // magnitudes sort as integers
  UNROLLED_FOR (int i = 0; i < count; i++)
    bits[i % 2] = i32_max(bits[i % 2], f32_bits(f32_abs(results[i])));
  const vf32 largest = f32_from_bits(i32_max(bits[0], bits[1]));
  const vf32 share = f32_div(f32_times(largest, filters->likeness), f32_plus(usual, 0x1p-126f));
  return at_least(usual, f32_mul(largest, at_most(share, f32_splat(0.5f))));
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

PC_INLINE bool is_enough(vf32 terms, vf32 bias, vf32 need) {
  return !v_any(v_not(f32_ge(f32_add(terms, f32_abs(bias)), need)));
}
