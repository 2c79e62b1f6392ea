// Where a run of output pixels lies in the source, as indices and fractions.
#pragma once

#include "image/image.h"
#include "simd/simd.h"

enum {
  GROUP = 16, // pixels that take the same path; groups start at multiples of it in the output
  RUN = 512,
  FRACTION_BITS = 10,
  // Added to a fixed-point fraction down, it says that the upper row is the second neighbour.
  UPWARDS = 1 << FRACTION_BITS,
  MAX_SIDE = 1 << 20, // of the source, so that any fixed-point coordinate near it fits 32 bits
};

// How a coordinate is split into an index and a fraction.
typedef enum {
  SPLIT_NEAREST, // rounded half up; no fraction
  SPLIT_FIXED,   // rounded half to even at FRACTION_BITS, for uint8
  SPLIT_SINGLE,  // the floor and a float32, for 16-bit types and float32
  SPLIT_DOUBLE,  // the floor and a float64, for float64
} split;

// Adding this and taking it away rounds a coordinate to 24 fraction bits. One that misses a pixel
// only by rounding then takes nothing from the next, and no fraction becomes 1 in float32.
static const double FRACTION_ROUNDER = 0x1.8p28;

// For SPLIT_DOUBLE, a coordinate this near to a pixel is on it.
static const double ON_PIXEL = 0x1p-36;

// The bytes from points, and from their pixels in the output, to those worth prefetching.
typedef struct {
  int64_t source, out;
} lookahead;

// Axis 0 is x. A coordinate that is not finite or does not fit has some index beyond MAX_SIDE, on
// either side.
typedef struct {
  _Alignas(PC_ALIGNMENT) int32_t offset[RUN]; // in bytes; only valid away from the edges
  int32_t index[2][RUN];                      // only valid at the edges
  union {
    int32_t fraction[2][RUN]; // the bits of a float for SPLIT_SINGLE
    double long_fraction[2][RUN];
  };
  // A bit for each group that needs the border, or that gets the border value and needs nothing.
  // The others are interior.
  uint64_t at_edge, blank;
  lookahead ahead;
} points;

// The indices from 0 to `last` can be read without regard to borders.
typedef struct {
  int32_t last[2], pixel_size, stride;
} interior;

typedef struct {
  vint index, fraction;
  vf64 long_fraction[2];
} coordinates;

PC_INLINE float scale_of(split how) { return how == SPLIT_FIXED ? 1 << FRACTION_BITS : 1; }

// Splits coordinates that are already scaled and rounded.
PC_INLINE coordinates split_rounded(vint rounded, split how) {
  if (how == SPLIT_NEAREST)
    return (coordinates){.index = rounded};
  return (coordinates){.index = i32_shr(rounded, FRACTION_BITS),
                       .fraction = v_and(rounded, i32_splat((1 << FRACTION_BITS) - 1))};
}

PC_INLINE vf64 snapped(vf64 at, split how) {
  if (how == SPLIT_SINGLE)
    return f64_sub(f64_add(at, f64_splat(FRACTION_ROUNDER)), f64_splat(FRACTION_ROUNDER));
  const vf64 pixel = f64_round(at);
  return f64_select(f64_ge(f64_splat(ON_PIXEL), f64_abs(f64_sub(at, pixel))), pixel, at);
}

// Splits any coordinates but NaN. For nearest, none may be a tie.
PC_INLINE coordinates split_doubles(vf64 low, vf64 high, split how) {
  const vf64 scale = f64_splat(scale_of(how)), one = f64_splat(1);
  if (how == SPLIT_NEAREST)
    return split_rounded(i32_round_f64(low, high), how);
  if (how == SPLIT_FIXED)
    return split_rounded(i32_round_f64(f64_mul(low, scale), f64_mul(high, scale)), how);
  low = snapped(low, how), high = snapped(high, how);
  const vint index = i32_round_f64(f64_floor(low), f64_floor(high));
  low = f64_sub(low, f64_floor(low)), high = f64_sub(high, f64_floor(high));
  if (how == SPLIT_SINGLE)
    return (coordinates){.index = index, .fraction = f32_bits(f32_from_f64(low, high))};
  // The two weights are to add up to exactly 1.
  return (coordinates){
      .index = index,
      .long_fraction = {f64_sub(f64_add(low, one), one), f64_sub(f64_add(high, one), one)}};
}

PC_INLINE vint offsets_of(vint x, vint y, const interior *inner) {
  return i32_add(i32_mul(x, i32_splat(inner->pixel_size)), i32_mul(y, i32_splat(inner->stride)));
}

// Records a vector of interior points from pixel i on.
PC_INLINE void record_interior(points *run, int64_t i, coordinates x, coordinates y,
                               const interior *inner, split how) {
  v_store(run->offset + i, offsets_of(x.index, y.index, inner));
  if (how == SPLIT_DOUBLE) {
    for (int k = 0; k < 2; k++) {
      f64_store(run->long_fraction[0] + i + k * F64_LANES, x.long_fraction[k]);
      f64_store(run->long_fraction[1] + i + k * F64_LANES, y.long_fraction[k]);
    }
  } else if (how != SPLIT_NEAREST) {
    v_store(run->fraction[0] + i, x.fraction);
    v_store(run->fraction[1] + i, y.fraction);
  }
}

// Records any points. Returns lanes that are negative where they are not interior.
PC_INLINE vint record(points *run, int64_t i, coordinates x, coordinates y, const interior *inner,
                      split how) {
  record_interior(run, i, x, y, inner, how);
  v_store(run->index[0] + i, x.index);
  v_store(run->index[1] + i, y.index);
  return v_or(v_or(x.index, i32_sub(i32_splat(inner->last[0]), x.index)),
              v_or(y.index, i32_sub(i32_splat(inner->last[1]), y.index)));
}

// A group's bit of `at_edge`.
PC_INLINE uint64_t edge_bit(vint recorded, int group) {
  return (uint64_t)v_any(i32_sign(recorded)) << group;
}
