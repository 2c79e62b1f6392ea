// The pixels around one point, and sums over them, for optical flow.
//
// A patch's rows follow each other with no gap, so each step is one flat loop whatever the window.
// Pixels are int16 with five fractional bits, and all sums are exact.
#pragma once

#include "simd/simd.h"

enum {
  FRACTION_BITS = 5,
  MARGIN = 3, // a patch exceeds the window by a pixel on each side, and one more to interpolate
  EXACT_RUN = 32 * I16_LANES, // so many products of 8162 and 4082 fit the int32 lanes
  BLOCK_BYTES = 16,
};

typedef struct {
  int64_t height, width; // of the window
  int64_t pitch, length; // elements in a patch's row, and in all the window's rows
} patch_shape;

PC_INLINE int64_t reflected(int64_t index, int64_t length) {
  while ((uint64_t)index >= (uint64_t)length)
    index = length == 1 ? 0 : index < 0 ? -index : 2 * (length - 1) - index;
  return index;
}

PC_INLINE vint lane_numbers(void) {
  static const int16_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return v_load(numbers);
}

// A vector's worth of columns lies in one block however it is reflected. Returns the block's
// start, and the lookup that widens those columns.
PC_INLINE int64_t reflected_block(int64_t left, int64_t width, vint *lookup) {
  int64_t start = pc_max(width - BLOCK_BYTES, 0);
  for (int lane = 0; lane < I16_LANES; lane++)
    start = pc_min(start, reflected(left + lane, width));
  int16_t places[I16_LANES];
  for (int lane = 0; lane < I16_LANES; lane++)
    places[lane] = INT16_MIN + reflected(left + lane, width) - start;
  *lookup = v_load(places);
  return start;
}

// The patch whose first pixel is at (left, top), with the image reflected about its edges.
PC_INLINE void gather(const pc_view *image, int64_t left, int64_t top, patch_shape shape,
                      int16_t *patch) {
  const int64_t height = image->shape[0], width = image->shape[1], stride = image->stride[0];
  const int64_t rows = shape.height + MARGIN, pitch = shape.pitch;
  const int64_t reach = pc_round_up(pitch, I16_LANES);
  const char *pixels = pc_row(image, 0);
  const bool rows_inside = top >= 0 && top + rows <= height;
  if (rows_inside && left >= 0 && left + reach <= width) {
    const char *row = pixels + top * stride + left;
    for (int64_t x = reach - I16_LANES; x >= 0; x -= I16_LANES)
      for (int64_t y = 0; y < rows; y++)
        v_store(patch + y * pitch + x, i16_shl(i16_load_u8(row + y * stride + x), FRACTION_BITS));
    return;
  }
  // From the right, as above, since a row's last vector spills into the next row.
  for (int64_t x = reach - I16_LANES; x >= 0; x -= I16_LANES) {
    vint lookup;
    const int64_t start = reflected_block(left + x, width, &lookup);
    char narrow[BLOCK_BYTES] = {0};
    for (int64_t y = 0; y < rows; y++) {
      const char *block = pixels + reflected(top + y, height) * stride + start;
      if (width < BLOCK_BYTES) {
        copy_short(narrow, block, width);
        block = narrow;
      }
      v_store(patch + y * pitch + x,
              i16_shl(u8_lookup(v_load_block(block), lookup), FRACTION_BITS));
    }
  }
}

// Bilinear weights in 15 bits. They are negated, since -1 fits and 1 does not; so are all
// interpolated pixels then, which cancels in every sum.
typedef struct {
  vint corner[4];
} bilinear;

PC_INLINE bilinear bilinear_at(float x_fraction, float y_fraction) {
  const int x = x_fraction * 32768, y = y_fraction * 32768, both = (x * y + 16384) >> 15;
  return (bilinear){{i16_splat(x + y - both - 32768), i16_splat(both - x), i16_splat(both - y),
                     i16_splat(-both)}};
}

PC_INLINE vint interpolate(const int16_t *at, int64_t pitch, bilinear weights) {
  const vint upper = i16_add(i16_mul_q15(v_load(at), weights.corner[0]),
                             i16_mul_q15(v_load(at + 1), weights.corner[1]));
  const vint lower = i16_add(i16_mul_q15(v_load(at + pitch), weights.corner[2]),
                             i16_mul_q15(v_load(at + pitch + 1), weights.corner[3]));
  return i16_add(upper, lower);
}

// Scharr's [3 10 3] / 32 across three differences.
PC_INLINE vint scharr(vint outer_sum, vint middle) {
  return i16_add(i16_mul_q15(outer_sum, i16_splat(3 << 10)),
                 i16_mul_q15(middle, i16_splat(10 << 10)));
}

// Adds two products to each lane of the sums; which two depends on the ISA.
PC_INLINE vint add_products(vint sums, vint a, vint b) {
#ifdef PC_NEON
  // With intrinsics, GCC copies the sums to another register and back at each step.
  __asm__("smlal %0.4s, %1.4h, %2.4h\n\tsmlal2 %0.4s, %1.8h, %2.8h" : "+&w"(sums) : "w"(a), "w"(b));
  return sums;
#else
  return i32_add(sums, i16_dot(a, b));
#endif
}

// Doubles hold these integers exactly, so the order of the lanes does not matter.
PC_INLINE vf64 add_lanes(vf64 sums, vint run) {
  return f64_add(sums, f64_add(f64_from_i32_low(run), f64_from_i32_high(run)));
}

PC_INLINE float total(vf64 sums) {
  double lanes[F64_LANES];
  f64_store(lanes, sums);
  for (int half = F64_LANES / 2; half; half /= 2)
    for (int lane = 0; lane < half; lane++)
      lanes[lane] += lanes[lane + half];
  return lanes[0];
}

// Sets the lanes of a box of the window, and clears all others.
PC_INLINE void fill_mask(int16_t *mask, patch_shape shape, int64_t left, int64_t top, int64_t right,
                         int64_t bottom) {
  for (int64_t x = pc_round_up(shape.pitch, I16_LANES) - I16_LANES; x >= 0; x -= I16_LANES) {
    const vint columns = i16_add(lane_numbers(), i16_splat(x));
    const vint set = v_clear(i16_gt(i16_splat(right), columns), i16_gt(i16_splat(left), columns));
    for (int64_t y = 0; y < shape.height; y++)
      v_store(mask + y * shape.pitch + x, y >= top && y < bottom ? set : v_zero());
  }
  v_store(mask + shape.length, v_zero());
}
