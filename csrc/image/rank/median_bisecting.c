// The median of a middling square of narrow pixels, found bit by bit from the top: a bit is set if
// at most half of the square lies below the value with it. Every lane works on a square of its own.
#include "image/filters/walk.h"
#include "image/rank/keys.h"
#include "image/rank/median.h"

// The time grows with the area, so other methods win beyond these sides.
enum { LARGEST_FOR_BYTES = 9, LARGEST_FOR_WORDS = 11 };
enum { BLOCK_VECTORS = 4 };

// Turns keys into signed ones, or those back.
PC_INLINE vint signed_keys(pc_dtype type, vint keys) {
  return type == PC_U8    ? v_xor(keys, u8_splat(128))
         : type == PC_U16 ? v_xor(keys, i16_splat(INT16_MIN))
                          : keys;
}

PC_INLINE vint splat(int size, int value) { return size == 1 ? u8_splat(value) : i16_splat(value); }
PC_INLINE vint add(int size, vint a, vint b) { return size == 1 ? u8_add(a, b) : i16_add(a, b); }
PC_INLINE vint exceeds(int size, vint a, vint b) {
  return size == 1 ? BITS(as_i8(a) > as_i8(b)) : i16_gt(a, b);
}

PC_INLINE void bisect(const stencil_row *row, pc_dtype type, int64_t i, int vectors) {
  const int size = KEY_BYTES(type), top = 1 << (8 * size - 1);
  const int64_t pixel = row->channels * size, side = row->width;
  vint found[BLOCK_VECTORS];
  UNROLLED (v, vectors)
    found[v] = splat(size, top);
  for (int bit = top; bit; bit >>= 1) {
    vint trial[BLOCK_VECTORS], spare[BLOCK_VECTORS]; // how many more keys may lie below the trial
    UNROLLED (v, vectors)
      trial[v] = add(size, found[v], splat(size, bit)), spare[v] = splat(size, side * side / 2);
    for (int64_t y = 0; y < side; y++) {
      const char *keys = ring_at(row, y, i, size);
      for (int64_t x = 0; x < side; x++, keys += pixel)
        UNROLLED (v, vectors)
          spare[v] = add(size, spare[v], exceeds(size, trial[v], v_load(keys + v * VECTOR_BYTES)));
    }
    UNROLLED (v, vectors)
      found[v] = v_select(exceeds(size, v_zero(), spare[v]), found[v], trial[v]);
  }
  UNROLLED (v, vectors)
    v_store(row->out + i * size + v * VECTOR_BYTES,
            pixels_of((order){type, GREATEST}, signed_keys(type, found[v])));
}

PC_INLINE void bisect_row(const stencil_row *row, pc_dtype type) {
  const int size = KEY_BYTES(type), lanes = VECTOR_BYTES / size;
  OVERLAPPING_STEPS (i, source_count(row), lanes) {
    const vint keys = keys_of((order){type, GREATEST}, v_load(row->source + i * size));
    v_store(ring_at(row, row->height - 1, i, size), signed_keys(type, keys));
  }
  if (!row->out)
    return;
  int64_t i = 0;
  for (; i + BLOCK_VECTORS * lanes <= row->count; i += BLOCK_VECTORS * lanes)
    bisect(row, type, i, BLOCK_VECTORS);
  for (; i < row->count; i += lanes)
    bisect(row, type, i, 1);
}

ROW_FILTER(median_u8_bisecting) { bisect_row(row, PC_U8); }
ROW_FILTER(median_u16_bisecting) { bisect_row(row, PC_U16); }
ROW_FILTER(median_i16_bisecting) { bisect_row(row, PC_I16); }
ROW_FILTER(median_f16_bisecting) { bisect_row(row, PC_F16); }

const stencil *bisecting_filter(pc_dtype type, int64_t side) {
  static const stencil ALL[] = {[PC_U8] = BY_ROWS(median_u8_bisecting, .ring_size = 1),
                                [PC_U16] = BY_ROWS(median_u16_bisecting, .ring_size = 2),
                                [PC_I16] = BY_ROWS(median_i16_bisecting, .ring_size = 2),
                                [PC_F16] = BY_ROWS(median_f16_bisecting, .ring_size = 2)};
  const int size = KEY_BYTES(type);
  return size <= 2 && side <= (size == 1 ? LARGEST_FOR_BYTES : LARGEST_FOR_WORDS) ? &ALL[type]
                                                                                  : NULL;
}
