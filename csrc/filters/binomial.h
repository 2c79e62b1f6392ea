// The exact uint8 blurs [1 2 1] and [1 4 6 4 1], which round ties up.
#pragma once

#include "filters/stencil.h"

// The vertical sum, divided and rounded. `newest` goes into the ring.
PC_INLINE vint binomial_column(char *const ring[], int64_t offset, vint newest, int size) {
  const vint outer = i16_add(v_load(ring[0] + offset), newest), second = v_load(ring[1] + offset);
  if (size == 3)
    return i16_mul_q15(i16_add(i16_add(outer, second), second), i16_splat(32768 / 16));
  const vint centre = v_load(ring[2] + offset);
  const vint inner = i16_shl(i16_add(second, v_load(ring[3] + offset)), 2);
  const vint sum = i16_add(i16_add(outer, inner), i16_mul(centre, i16_splat(6)));
  return u16_shr(i16_add(sum, i16_splat(128)), 8);
}

// The ring holds horizontal sums in the order that the zips give.
PC_INLINE void binomial_row(const stencil_row *row, char *out, int64_t count, int size) {
  char *ring[5];
  for (int k = 0; k < size; k++)
    ring[k] = ring_at(row, k, 0, 0, 2);
  const char *source = row->source;
  const int64_t channels = row->channels;
  for (int64_t i = 0; i < count; i += VECTOR_BYTES) {
    fetch(row->next.source, i, 1);
    if (out == row->out[0])
      fetch(row->next.out[0], i, 1);
    vint taps[5], first, second;
    for (int k = 0; k < size; k++)
      taps[k] = v_load(source + i + k * channels);
    if (size == 3) {
      first = i16_add(u8_weigh0(taps[0], taps[1], 1, 2), u8_widen0(taps[2]));
      second = i16_add(u8_weigh1(taps[0], taps[1], 1, 2), u8_widen1(taps[2]));
    } else {
      first = i16_add(i16_add(u8_weigh0(taps[0], taps[1], 1, 4), u8_weigh0(taps[2], taps[3], 6, 4)),
                      u8_widen0(taps[4]));
      second =
          i16_add(i16_add(u8_weigh1(taps[0], taps[1], 1, 4), u8_weigh1(taps[2], taps[3], 6, 4)),
                  u8_widen1(taps[4]));
    }
    if (out)
      v_store(out + i, u8_pack_i16(binomial_column(ring, 2 * i, first, size),
                                   binomial_column(ring, 2 * i + VECTOR_BYTES, second, size)));
    v_store(ring[size - 1] + 2 * i, first);
    v_store(ring[size - 1] + 2 * i + VECTOR_BYTES, second);
  }
}
