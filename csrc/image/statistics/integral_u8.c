// Sums of bytes, modulo 2^32.
//
// Build: 32-byte vectors
#include "image/statistics/words.h"

typedef uint8_t source;
typedef uint32_t sum;
#define SOURCE_TYPE PC_U8

PC_INLINE vint load_as_sums(const source *p) { return i32_load_u8(p); }
PC_INLINE vint add_sums(vint a, vint b) { return i32_add(a, b); }

#include "image/statistics/integral.h"

// In each lane, the sum of the SUM_LANES bytes that end at its own, where the last lane's byte is
// the block's last.
PC_INLINE vint window_sums(vint block) {
  static const uint8_t quads[] = {1, 2,  3,  4,  2,  3,  4,  5,  3,  4,  5,  6,  4,  5,  6,  7,
                                  5, 6,  7,  8,  6,  7,  8,  9,  7,  8,  9,  10, 8,  9,  10, 11,
                                  9, 10, 11, 12, 10, 11, 12, 13, 11, 12, 13, 14, 12, 13, 14, 15};
  const uint8_t *nearest = quads + sizeof quads - VECTOR_BYTES;
  vint pairs = u8_sum_pairs(u8_lookup(block, v_load(nearest)));
  if (BLOCKS > 1)
    pairs = i16_add(pairs, u8_sum_pairs(u8_lookup(block, v_load(quads))));
  return i16_sum_pairs(pairs);
}

// Adds a gray row's prefix sums to the row above. They exceed those of a vector earlier by the
// bytes between, so no carry has to cross the lanes.
PC_INLINE void sum_gray_row(sum *out, const sum *above, const source *in, sum prefix,
                            int64_t length) {
  enum { ALIGNED_ROW = 512 };
  int64_t x = 0;
  if (length >= BLOCK_BYTES + SUM_LANES) {
    vint prefixes = i32_splat(prefix);
    for (; x < BLOCK_BYTES; x += SUM_LANES) {
      const vint block = v_shift_bytes(v_load_block(in), BLOCK_BYTES - SUM_LANES - x);
      prefixes = i32_add(prefixes, window_sums(block));
      v_store(out + x, i32_add(prefixes, v_load(above + x)));
    }
    if (length >= ALIGNED_ROW) {
      x -= (uintptr_t)out % VECTOR_BYTES / sizeof(sum);
      prefixes = i32_sub(v_load(out + x - SUM_LANES), v_load(above + x - SUM_LANES));
    }
#pragma GCC unroll 4
    for (; x + SUM_LANES <= length; x += SUM_LANES) {
      prefixes = i32_add(prefixes, window_sums(v_load_block(in + x + SUM_LANES - BLOCK_BYTES)));
      v_store(out + x, i32_add(prefixes, v_load(above + x)));
    }
    if (x == length)
      return;
    prefix = out[x - 1] - above[x - 1];
  }
  for (; x < length; x++)
    out[x] = above[x] + (prefix += in[x]);
}

PC_FUNCTION(sum_gray_tile, const layout *image, tile part, sum *columns) {
  sum left_above = part.left ? *sum_at(image, part.top, part.left) : 0;
  sum_by_columns(image, (tile){part.top, part.top + 1, part.left, part.length}, columns);
  for (int64_t y = part.top + 1; y < part.bottom; y++) {
    sum *out = sum_at(image, y, part.left);
    const sum left = part.left ? *out : 0;
    sum_gray_row(out, sum_at(image, y - 1, part.left),
                 read_source(image, y, part.left, part.length, columns), left - left_above,
                 part.length);
    left_above = left;
  }
}

static void sum_tile(const layout *image, tile part, sum *columns) {
  (image->channels == 1 ? sum_gray_tile : sum_by_columns)(image, part, columns);
}

PC_FUNCTION(integral_u8, const pc_job *job, const pc_window *window) {
  (void)window;
  integrate(job);
}

PC_KERNELS({"integral_u8", integral_u8, .prepare = prepare});
