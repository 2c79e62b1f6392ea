// The colour words on NEON.
#pragma once

WORD void load_bytes_of(vint *channels, const uint8_t *p, int count) {
  if (count == 2) {
    const uint8x16x2_t v = vld2q_u8(p);
    for (int c = 0; c < 2; c++)
      channels[c] = v.val[c];
  } else if (count == 3) {
    const uint8x16x3_t v = vld3q_u8(p);
    for (int c = 0; c < 3; c++)
      channels[c] = v.val[c];
  } else {
    const uint8x16x4_t v = vld4q_u8(p);
    for (int c = 0; c < 4; c++)
      channels[c] = v.val[c];
  }
}

WORD void load_words_of(vint *channels, const void *p, int count) {
  if (count == 2) {
    const uint32x4x2_t v = vld2q_u32(p);
    for (int c = 0; c < 2; c++)
      channels[c] = (vint)v.val[c];
  } else if (count == 3) {
    const uint32x4x3_t v = vld3q_u32(p);
    for (int c = 0; c < 3; c++)
      channels[c] = (vint)v.val[c];
  } else {
    const uint32x4x4_t v = vld4q_u32(p);
    for (int c = 0; c < 4; c++)
      channels[c] = (vint)v.val[c];
  }
}

WORD void load_channels(vint *channels, const uint8_t *p, int count, int size) {
  if (size == 1)
    load_bytes_of(channels, p, count);
  else
    load_words_of(channels, p, count);
}

WORD void store_bytes_of(uint8_t *p, const vint *c, int count) {
  if (count == 2)
    vst2q_u8(p, ((uint8x16x2_t){{c[0], c[1]}}));
  else if (count == 3)
    vst3q_u8(p, ((uint8x16x3_t){{c[0], c[1], c[2]}}));
  else
    vst4q_u8(p, ((uint8x16x4_t){{c[0], c[1], c[2], c[3]}}));
}

WORD void store_words_of(void *p, const vint *c, int count) {
  if (count == 2)
    vst2q_u32(p, ((uint32x4x2_t){{U32(c[0]), U32(c[1])}}));
  else if (count == 3)
    vst3q_u32(p, ((uint32x4x3_t){{U32(c[0]), U32(c[1]), U32(c[2])}}));
  else
    vst4q_u32(p, ((uint32x4x4_t){{U32(c[0]), U32(c[1]), U32(c[2]), U32(c[3])}}));
}

WORD void store_channels(uint8_t *p, const vint *channels, int count, int size, bool streams) {
  (void)streams;
  if (size == 1)
    store_bytes_of(p, channels, count);
  else
    store_words_of(p, channels, count);
}

WORD void u8_store_apart(uint8_t *even, uint8_t *odd, vint a) {
  vst1_u8(even, vmovn_u16(U16(a)));
  vst1_u8(odd, vshrn_n_u16(U16(a), 8));
}

// NEON's narrowing instructions shift at no extra cost, so the weave also drops the fraction bits.
#define WEAVE_SHIFT 6
WORD vint u8_weave_i16(vint even, vint odd) {
  const vint in_turn = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  return u8_lookup(vqshrun_high_n_s16(vqshrun_n_s16(S16(even), WEAVE_SHIFT), S16(odd), WEAVE_SHIFT),
                   in_turn);
}
WORD vint u8_average(vint a, vint b) { return vrhaddq_u8(a, b); }

#include "image/color/composed.h"
