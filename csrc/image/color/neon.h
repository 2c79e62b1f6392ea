// The colour words on NEON.
#pragma once

// The structure loads and stores have a name for each size of item and each count.
#define LOAD_CHANNELS(bits, lanes, count)                                                          \
  {                                                                                                \
    const uint##bits##x##lanes##x##count##_t v = vld##count##q_u##bits((const void *)p);           \
    for (int c = 0; c < count; c++)                                                                \
      channels[c] = (vint)v.val[c];                                                                \
  }
#define STORE_CHANNELS(bits, lanes, count)                                                         \
  {                                                                                                \
    uint##bits##x##lanes##x##count##_t v;                                                          \
    _Pragma("GCC unroll 4") for (int c = 0; c < count; c++) v.val[c] =                             \
        (uint##bits##x##lanes##_t)channels[c];                                                     \
    vst##count##q_u##bits((void *)p, v);                                                           \
  }
#define BY_COUNT(MOVE, bits, lanes)                                                                \
  if (size * 8 == bits && count == 2)                                                              \
    MOVE(bits, lanes, 2)                                                                           \
  if (size * 8 == bits && count == 3)                                                              \
    MOVE(bits, lanes, 3)                                                                           \
  if (size * 8 == bits && count == 4)                                                              \
  MOVE(bits, lanes, 4)
#define BY_SIZE(MOVE)                                                                              \
  BY_COUNT(MOVE, 8, 16) BY_COUNT(MOVE, 16, 8) BY_COUNT(MOVE, 32, 4) BY_COUNT(MOVE, 64, 2)

WORD void load_channels(vint *channels, const uint8_t *p, int count, int size) {
  BY_SIZE(LOAD_CHANNELS);
}

WORD void store_channels(uint8_t *p, const vint *channels, int count, int size, bool streams) {
  (void)streams;
  BY_SIZE(STORE_CHANNELS);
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
