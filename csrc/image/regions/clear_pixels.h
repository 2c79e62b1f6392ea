// Which pixels of a mask are zero, whatever their size, as a vector of byte masks.
#pragma once

#include "simd/simd.h"

// Four-byte lanes that are zero where the pixels are.
PC_INLINE vint load_as_i32(const char *pixels, int size) {
  if (size == 4)
    return v_load(pixels);
  const vint a = v_load(pixels), b = v_load(pixels + VECTOR_BYTES);
  return v_order(v_or(i32_evens(a, b), i32_odds(a, b)));
}

// Saturating keeps a lane from becoming zero.
PC_INLINE vint load_as_i16(const char *pixels, int size) {
  if (size == 2)
    return v_load(pixels);
  return i16_from_i32(load_as_i32(pixels, size), load_as_i32(pixels + I32_LANES * size, size));
}

PC_INLINE vint clear_pixels(const char *pixels, int size) {
  if (size == 1)
    return u8_eq(v_load(pixels), v_zero());
  const vint a = load_as_i16(pixels, size), b = load_as_i16(pixels + I16_LANES * size, size);
  return v_order(u8_pack_masks(i16_eq(a, v_zero()), i16_eq(b, v_zero())));
}
