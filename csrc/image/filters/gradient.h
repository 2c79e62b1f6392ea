// Both derivatives at once: each is a difference along one axis, smoothed along the other.
#pragma once

#include "image/filters/walk.h"

enum { LONGEST = 7 };

// Taps from the centre outwards.
typedef struct {
  int size;
  int smooth[LONGEST / 2 + 1], difference[LONGEST / 2 + 1];
  bool binomial;
} taps;

static const taps DERIVATIVE = {3, {1, 0}, {0, 1}};
static const taps SCHARR = {3, {10, 3}, {0, 1}};
static const taps SOBEL3 = {3, {2, 1}, {0, 1}, true};
static const taps SOBEL5 = {5, {6, 4, 1}, {0, 2, 1}, true};
static const taps SOBEL7 = {7, {20, 15, 6, 1}, {0, 5, 4, 1}, true};

PC_INLINE vint times(pc_dtype lanes, vint value, int tap) {
  if (tap <= 2)
    return tap == 1 ? value : lanes_add(lanes, value, value);
  return lanes_mul(lanes, value,
                   lanes == PC_I16 ? i16_splat(unknown(tap)) : lanes_number(lanes, tap));
}

PC_INLINE vint smooth(pc_dtype lanes, const vint line[], const taps *by) {
  const int centre = by->size / 2;
  vint sum = times(lanes, line[centre], by->smooth[0]);
  for (int k = 1; k <= centre; k++)
    if (by->smooth[k])
      sum = lanes_add(
          lanes, sum,
          times(lanes, lanes_add(lanes, line[centre + k], line[centre - k]), by->smooth[k]));
  return sum;
}

PC_INLINE vint differ(pc_dtype lanes, const vint line[], const taps *by) {
  const int centre = by->size / 2;
  vint sum = times(lanes, lanes_sub(lanes, line[centre + 1], line[centre - 1]), by->difference[1]);
  for (int k = 2; k <= centre; k++)
    sum = lanes_add(
        lanes, sum,
        times(lanes, lanes_sub(lanes, line[centre + k], line[centre - k]), by->difference[k]));
  return sum;
}

typedef struct {
  vint x, y;
} gradient;

PC_INLINE int kept_for(const taps *by) { return 2 * (by->size - 1); }

// The horizontal difference and sum for vector `v` of the walker's row.
PC_INLINE gradient across(const walker *at, int v, pc_dtype lanes, pc_dtype pixels,
                          const taps *by) {
  vint line[LONGEST];
  for (int k = 0; k < by->size; k++)
    line[k] = lanes_load(lanes, pixels, at->source,
                         v * VECTOR_BYTES / lane_size(lanes) + k * at->channels);
  return (gradient){differ(lanes, line, by), smooth(lanes, line, by)};
}

// The same for the even or the odd bytes of a row with one channel, which need no shuffles.
PC_INLINE gradient across_alternate(const walker *at, bool odd, const taps *by) {
  if (by->binomial && by->size == 3) { // both filters have the factor [1 1]
    const vint left = u8_weigh_pairs(v_load(at->source + odd), 1, 1);
    const vint right = u8_weigh_pairs(v_load(at->source + odd + 1), 1, 1);
    return (gradient){i16_sub(right, left), i16_add(right, left)};
  }
  vint line[LONGEST];
  for (int k = 0; k < by->size; k++) {
    const vint pairs = v_load(at->source + (k + odd) / 2 * 2);
    line[k] = (k + odd) % 2 ? u16_shr(pairs, 8) : v_and(pairs, i16_splat(255));
  }
  return (gradient){differ(PC_I16, line, by), smooth(PC_I16, line, by)};
}

// Joins such a row with those above it.
PC_INLINE gradient downwards(walker *at, int v, pc_dtype lanes, gradient row, const taps *by) {
  const int last = by->size - 1;
  vint line[LONGEST], *differences = at->kept + v * kept_for(by), *sums = differences + last;
  if (by->binomial && !is_real(lanes)) {
    const vint before = sums[last - 1];
    sums[last - 1] = add_neighbours(lanes, sums, last - 1, row.y);
    return (gradient){add_neighbours(lanes, differences, last, row.x),
                      lanes_sub(lanes, sums[last - 1], before)};
  }
  remember(line, differences, by->size, row.x);
  const vint x = smooth(lanes, line, by);
  remember(line, sums, by->size, row.y);
  return (gradient){x, differ(lanes, line, by)};
}

PC_INLINE gradient next_gradient(walker *at, int v, pc_dtype lanes, pc_dtype pixels,
                                 const taps *by) {
  return downwards(at, v, lanes, across(at, v, lanes, pixels, by), by);
}
