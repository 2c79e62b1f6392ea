// The colour words in plain C. This file and composed.h are their definition.
#pragma once

// One vector for each of `count` interleaved channels, 2 to 4, whose items have `size` bytes,
// 1, 2, 4 or 8.
WORD void load_channels(vint *channels, const uint8_t *p, int count, int size) {
  for (int c = 0; c < count; c++)
    for (int at = 0; at < VECTOR_BYTES; at += size)
      memcpy(channels[c].u8 + at, p + at * count + c * size, size);
}
WORD void store_channels(uint8_t *p, const vint *channels, int count, int size, bool streams) {
  (void)streams;
  for (int c = 0; c < count; c++)
    for (int at = 0; at < VECTOR_BYTES; at += size)
      memcpy(p + at * count + c * size, channels[c].u8 + at, size);
}

// Stores the even bytes and the odd bytes apart, half a vector each.
WORD void u8_store_apart(uint8_t *even, uint8_t *odd, vint a) {
  for (int i = 0; i < I16_LANES; i++) {
    even[i] = a.u8[2 * i];
    odd[i] = a.u8[2 * i + 1];
  }
}

// Saturates 16-bit lanes into the even and the odd bytes.
WORD vint u8_weave_i16(vint even, vint odd) {
  return LANES(u8, pc_clamp((i % 2 ? odd : even).i16[i / 2], 0, 255));
}
WORD vint u8_average(vint a, vint b) { return LANES(u8, (a.u8[i] + b.u8[i] + 1) / 2); }

#include "image/color/composed.h"
