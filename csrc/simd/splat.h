// An element of any size in every lane.
#pragma once

#include "simd/simd.h"

PC_INLINE vint splat_element(const char *element, int itemsize) {
  switch (itemsize) {
  case 1:
    return u8_splat(*(const uint8_t *)element);
  case 2:
    return i16_splat(*(const int16_t *)element);
  case 4:
    return i32_splat(*(const int32_t *)element);
  default:
    return f64_bits(f64_splat(*(const double *)element));
  }
}
