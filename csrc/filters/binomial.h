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

// With one channel on x86, neighbouring bytes can be weighed where they lie, without zips. The
// sums are then those of the even pixels and of the odd ones.
PC_INLINE bool weighs_in_place(const stencil_row *row, int size) {
#if defined(PC_AVX2) || defined(PC_SSE4)
  return size == 5 && row->channels == 1;
#else
  return (void)row, (void)size, false;
#endif
}

PC_INLINE vint even_sums(const char *source) {
  const vint pairs =
      i16_add(u8_weigh_pairs(v_load(source), 1, 4), u8_weigh_pairs(v_load(source + 2), 6, 4));
  return i16_add(pairs, v_and(v_load(source + 4), i16_splat(255)));
}

PC_INLINE vint odd_sums(const char *source) {
  const vint pairs =
      i16_add(u8_weigh_pairs(v_load(source + 2), 4, 6), u8_weigh_pairs(v_load(source + 4), 4, 1));
  return i16_add(pairs, u16_shr(v_load(source), 8));
}

PC_INLINE vint zipped_sums(const vint taps[], int size, vint weigh(vint, vint, int, int),
                           vint widen(vint)) {
  if (size == 3)
    return i16_add(weigh(taps[0], taps[1], 1, 2), widen(taps[2]));
  return i16_add(i16_add(weigh(taps[0], taps[1], 1, 4), weigh(taps[2], taps[3], 6, 4)),
                 widen(taps[4]));
}

PC_INLINE void binomial_steps(const stencil_row *row, char *out, int64_t count, int size,
                              bool in_place, bool emits) {
  char *ring[5];
  for (int k = 0; k < size; k++)
    ring[k] = ring_at(row, k, 0, 0, 2);
  const char *source = row->source;
  const int64_t channels = row->channels;
  const uintptr_t next = row->next.source, next_out = out == row->out[0] ? row->next.out[0] : next;
  for (int64_t i = 0; i < count; i += VECTOR_BYTES) {
    fetch(next, i, 1);
    vint taps[5];
    for (int k = 0; k < size; k++)
      taps[k] = v_load(source + i + k * channels);
    const vint first =
        in_place ? even_sums(source + i) : zipped_sums(taps, size, u8_weigh0, u8_widen0);
    const vint second =
        in_place ? odd_sums(source + i) : zipped_sums(taps, size, u8_weigh1, u8_widen1);
    if (emits) {
      fetch(next_out, i, 1);
      const vint low = binomial_column(ring, 2 * i, first, size),
                 high = binomial_column(ring, 2 * i + VECTOR_BYTES, second, size);
      v_store(out + i, in_place ? v_or(low, i16_shl(high, 8)) : u8_pack_i16(low, high));
    }
    v_store(ring[0] + 2 * i, first);
    v_store(ring[0] + 2 * i + VECTOR_BYTES, second);
  }
}

// The ring holds horizontal sums, and the newest take the place of the oldest.
PC_INLINE void binomial_row(const stencil_row *row, char *out, int64_t count, int size) {
  if (!out)
    binomial_steps(row, out, count, size, weighs_in_place(row, size), false);
  else if (weighs_in_place(row, size))
    binomial_steps(row, out, count, size, true, true);
  else
    binomial_steps(row, out, count, size, false, true);
}
