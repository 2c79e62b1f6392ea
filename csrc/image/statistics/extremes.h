// The two loops of min_max_location over a run: finding its extremes, and counting ties.
#pragma once

#include "image/statistics/keys.h"
#include "image/statistics/runs.h"

enum { LEAST, GREATEST, SIDES };
enum { AT_ONCE = 4 * VECTOR_BYTES };

// Loads are aligned, but for the two that overlap them at a run's ends.
PC_INLINE int64_t head_of(run pixels) { return -(uintptr_t)pixels.data % VECTOR_BYTES; }
PC_INLINE int64_t last_load(run pixels) { return pc_max(pixels.bytes - VECTOR_BYTES, 0); }

// As integers, the bits of negative floats are in reverse. So float32 needs no keys yet: its
// extremes are among the signed extremes and the unsigned maximum.
typedef struct {
  vint least, greatest, most_negative;
} span;

PC_INLINE span load_span(const uint8_t *p, key_kind kind) {
  const vint keys = kind == F32_KEYS ? v_load_once(p) : load_keys(p, kind);
  return (span){keys, keys, keys};
}

PC_INLINE span join(span a, span b, key_kind kind) {
  return (span){v_settled(keys_extreme(a.least, b.least, false, kind)),
                v_settled(keys_extreme(a.greatest, b.greatest, true, kind)),
                v_settled(u32_max(a.most_negative, b.most_negative))};
}

PC_INLINE span span_of_two(const uint8_t *first, const uint8_t *second, key_kind kind) {
  return join(load_span(first, kind), load_span(second, kind), kind);
}

// Gives vectors that have the run's extreme keys in some lane.
PC_INLINE void skim(run pixels, vint *found, key_kind kind) {
  const uint8_t *p = pixels.data + head_of(pixels), *last = pixels.data + last_load(pixels);
  span all = span_of_two(pixels.data, last, kind);
  for (; p + AT_ONCE <= last + VECTOR_BYTES; p += AT_ONCE) {
    prefetch_ahead(p, AT_ONCE);
    for (int at = 0; at < AT_ONCE; at += 2 * VECTOR_BYTES)
      all = join(all, span_of_two(p + at, p + at + VECTOR_BYTES, kind), kind);
  }
  for (; p < last; p += VECTOR_BYTES)
    all = join(all, load_span(p, kind), kind);
  found[LEAST] = all.least, found[GREATEST] = all.greatest;
  if (kind == F32_KEYS) {
    found[GREATEST] = i32_max(i32_rank_f32(all.least), i32_rank_f32(all.greatest));
    found[LEAST] = i32_min(i32_rank_f32(all.least), i32_rank_f32(all.most_negative));
  }
}

// What tells an extreme from the other pixels of a run, none of which beats it.
typedef struct {
  vint bits, significant;
} pattern;

PC_INLINE pattern pattern_of(int64_t key, int side, key_kind kind) {
  const int64_t bits = kind == U8_KEYS               ? key + (side == LEAST ? 1 : -1)
                       : kind == F32_KEYS && key < 0 ? INT32_MIN - key
                                                     : key;
  return (pattern){keys_splat(bits, kind), i32_splat(kind == F32_KEYS && !key ? INT32_MAX : -1)};
}

// Adds 1 to the bytes of `counts` where the pixels tie.
PC_INLINE vint tally(vint counts, vint pixels, pattern tie, int side, key_kind kind) {
  if (kind == U8_KEYS)
    return u8_add(counts,
                  side == LEAST ? u8_sub_sat(tie.bits, pixels) : u8_sub_sat(pixels, tie.bits));
  const vint keys = kind == F32_KEYS ? v_and(pixels, tie.significant) : keys_of(pixels, kind);
  return count_equal(counts, keys, tie.bits, kind);
}

// For each side (LEAST or GREATEST) from `from` to `to`, counts the bytes of the pixels that equal
// its key, in the 32-bit lanes of its total. The two keys differ.
PC_INLINE void count_ties(run pixels, const int64_t *keys, vint *totals, int from, int to,
                          key_kind kind) {
  const int64_t head = pc_min(head_of(pixels), pixels.bytes), last = last_load(pixels);
  const int64_t stop = head + ((pixels.bytes - head) & -VECTOR_BYTES);
  pattern tie[SIDES];
  vint tied[SIDES][2];
  for (int side = from; side <= to; side++) {
    tie[side] = pattern_of(keys[side], side, kind);
    tied[side][0] = tied[side][1] = v_zero();
  }
  if (stop - head < pixels.bytes) {
    const vint ends[] = {v_load_once(pixels.data), v_load_once(pixels.data + last)};
    const vint outside[] = {bytes_before(head),
                            v_clear(bytes_before(pixels.bytes - last), bytes_before(stop - last))};
    for (int side = from; side <= to; side++)
      for (int k = 0; k < 2; k++)
        tied[side][k] = v_and(tally(v_zero(), ends[k], tie[side], side, kind), outside[k]);
  }
  const uint8_t *p = pixels.data + head, *end = pixels.data + stop;
  for (; p + AT_ONCE <= end; p += AT_ONCE) {
    for (int k = 0; k < AT_ONCE / VECTOR_BYTES; k++) {
      const vint next = v_load_once(p + k * VECTOR_BYTES);
      for (int side = from; side <= to; side++)
        tied[side][k % 2] = v_settled(tally(tied[side][k % 2], next, tie[side], side, kind));
    }
  }
  for (; p < end; p += VECTOR_BYTES)
    for (int side = from; side <= to; side++)
      tied[side][0] = v_settled(tally(tied[side][0], v_load(p), tie[side], side, kind));
  for (int side = from; side <= to; side++)
    totals[side] = i32_add(totals[side], u8_sum_fours(u8_add(tied[side][0], tied[side][1])));
}
