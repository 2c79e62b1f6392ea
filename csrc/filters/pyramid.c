// The blur [1 4 6 4 1], at every second row and column.
#include "filters/binomial.h"
#include "filters/separable.h"

// Byte i of a block of kept pixels lies at this offset in the source, for each size of pixel.
#define KEPT(size, i) ((i) / (size) * 2 * (size) + (i) % (size))
#define KEPT4(size, i) KEPT(size, i), KEPT(size, i + 1), KEPT(size, i + 2), KEPT(size, i + 3)
#define KEPT16(size) [size] = {KEPT4(size, 0), KEPT4(size, 4), KEPT4(size, 8), KEPT4(size, 12)}
static const uint8_t KEPT_BYTES[17][16] = {KEPT16(2), KEPT16(3),  KEPT16(4),
                                           KEPT16(8), KEPT16(12), KEPT16(16)};

// Copies every second pixel of the work row out.
PC_INLINE void keep_even_pixels(const stencil_row *row, int itemsize) {
  const int64_t pixel = row->channels * itemsize, bytes = row->count * itemsize;
  const int64_t kept = pixel % 3 ? 16 : pixel == 3 ? 15 : 12;
  const vint index = v_load_block(KEPT_BYTES[pixel]), beyond = u8_gt(index, u8_splat(15));
  const vint early = v_or(index, beyond), late = v_or(v_and(index, u8_splat(15)), v_not(beyond));
  char *work = row->work, *out = row->out[0];

  for (int64_t at = 0; at < bytes; at += kept) {
    const vint pixels = v_or(u8_lookup(v_load_block(work + 2 * at), early),
                             u8_lookup(v_load_block(work + 2 * at + 16), late));
    if (at + 16 > bytes) {
      v_store(work, pixels);
      copy_short(out + at, work, bytes - at);
      return;
    }
    v_store_block(out + at, pixels);
  }
}

// With one channel, the horizontal sums of just the even pixels need no shuffle.
PC_INLINE void pyramid_gray(const stencil_row *row, char *out) {
  char *ring[5];
  for (int k = 0; k < 5; k++)
    ring[k] = ring_at(row, k, 0, 0, 1);
  const char *source = row->source;
  const int64_t count = row->count;
  for (int64_t i = 0; i < 2 * count; i += 2 * VECTOR_BYTES) {
    fetch(row->next.source, i, 1);
    const vint sums[2] = {even_sums(source + i), even_sums(source + i + VECTOR_BYTES)};
    if (out)
      v_store(out + i / 2, u8_from_i16(binomial_column(ring, i, sums[0], 5),
                                       binomial_column(ring, i + VECTOR_BYTES, sums[1], 5)));
    v_store(ring[4] + i, sums[0]);
    v_store(ring[4] + i + VECTOR_BYTES, sums[1]);
  }
}

STENCIL_ROW(pyramid_gray_u8) {
  if (row->out[0])
    pyramid_gray(row, row->out[0]);
  else
    pyramid_gray(row, NULL);
}

PC_INLINE vf32 binomial_f32(vint a, vint b, vint c, vint d, vint e) {
  const vf32 outer = f32_mul(f32_add(f32_from_bits(a), f32_from_bits(e)), f32_splat(1 / 16.f));
  const vf32 inner = f32_add(f32_from_bits(b), f32_from_bits(d));
  return f32_fma(inner, f32_splat(4 / 16.f), f32_fma(f32_from_bits(c), f32_splat(6 / 16.f), outer));
}

STENCIL_ROW(pyramid_gray_f32) {
  char *ring[5], *out = row->out[0];
  for (int k = 0; k < 5; k++)
    ring[k] = ring_at(row, k, 0, 0, 2);
  const char *source = row->source;
  const int64_t bytes = 4 * row->count;
  for (int64_t i = 0; i < bytes; i += VECTOR_BYTES) {
    fetch(row->next.source, 2 * i, 1);
    vint taps[6];
    for (int k = 0; k < 6; k += 2) {
      const vint first = v_load(source + 2 * i + 4 * k),
                 second = v_load(source + 2 * i + 4 * k + VECTOR_BYTES);
      taps[k] = i32_evens(first, second);
      taps[k + 1] = i32_odds(first, second);
    }
    const vint sum = f32_bits(binomial_f32(taps[0], taps[1], taps[2], taps[3], taps[4]));
    if (out)
      v_store(out + i,
              v_order(f32_bits(binomial_f32(v_load(ring[0] + i), v_load(ring[1] + i),
                                            v_load(ring[2] + i), v_load(ring[3] + i), sum))));
    v_store(ring[4] + i, sum);
  }
}

STENCIL_ROW(pyramid_u8) {
  binomial_row(row, row->out[0] ? row->work : NULL, 2 * row->count, 5);
  if (row->out[0])
    keep_even_pixels(row, 1);
}

STENCIL_ROW(pyramid_f32) {
  separable_row(row, PC_F32, PC_F32, row->out[0] ? row->work : NULL, 2 * row->count, 5, 5);
  if (row->out[0])
    keep_even_pixels(row, 4);
}

PC_KERNELS(STENCIL_KERNEL(pyramid_gray_f32, 1, 2, .reuses = true, .halves = true),
           STENCIL_KERNEL(pyramid_gray_u8, 1, 1, .reuses = true, .halves = true),
           STENCIL_KERNEL(pyramid_u8, 1, 2, 1, .reuses = true, .halves = true),
           STENCIL_KERNEL(pyramid_f32, 1, 4, 4, .halves = true));
