// The arithmetic of bands.h for uint8. Both passes sum exactly. The first rounds to MIDDLE_BITS
// below the point and clips to a pixel's range, and the second rounds to a pixel.
//
// Build: 32-byte vectors
#include "image/geometry/blocks.h"
#include "image/resize/bands.h"

enum { MIDDLE_BITS = 4, SQUARE = BLOCK / 2 }; // a block has one value of each row of a square

// Two taps for each lane of a vector of 32 bits.
PC_INLINE vint weight_pair(const char *weights, int64_t tap) {
  return i32_splat(load32(weights + 2 * tap));
}

PC_INLINE vint half_of(int shift) { return i32_splat(1 << (shift - 1)); }

PC_INLINE vint narrow(const vint *sums, int shift) {
  return i16_pack_i32(i32_shr(sums[0], shift), i32_shr(sums[1], shift));
}

PC_INLINE vint clip_middles(vint a) {
  return i16_min(i16_max(a, v_zero()), i16_splat(255 << MIDDLE_BITS));
}

PC_INLINE void add_middles(vint *sums, vint a, vint b, vint weights) {
  sums[0] = i32_add(sums[0], i16_dot(i16_zip0(a, b), weights));
  sums[1] = i32_add(sums[1], i16_dot(i16_zip1(a, b), weights));
}

PC_INLINE void add_bytes(vint *sums, vint a, vint b, vint weights) {
  for (int half = 0; half < 2; half++) {
    const vint pairs = half ? u8_zip1(a, b) : u8_zip0(a, b);
    sums[2 * half] = i32_add(sums[2 * half], i16_dot(u8_widen0(pairs), weights));
    sums[2 * half + 1] = i32_add(sums[2 * half + 1], i16_dot(u8_widen1(pairs), weights));
  }
}

// No more than `count` bytes, if that is less than a vector.
PC_INLINE vint load_some(const char *from, int64_t count) {
  if (count >= VECTOR_BYTES)
    return v_load(from);
  char spare[VECTOR_BYTES] = {0};
  copy_short(spare, from, count);
  return v_load(spare);
}

PC_INLINE void down_from_bytes(char *to, const char *row, row_set from, int64_t count,
                               const char *weights, int shift) {
  vint sums[4] = {half_of(shift), half_of(shift), half_of(shift), half_of(shift)};
  int64_t tap = 0;
  for (; tap + 1 < from.count; tap += 2, row += 2 * from.stride)
    add_bytes(sums, load_some(row, count), load_some(row + from.stride, count),
              weight_pair(weights, tap));
  if (tap < from.count)
    add_bytes(sums, load_some(row, count), v_zero(), weight_pair(weights, tap));
  for (int half = 0; half < 2; half++)
    scatter_blocks(to + half * BLOCK, 2 * BLOCK, clip_middles(narrow(sums + 2 * half, shift)),
                   BLOCK);
}

PC_INLINE vint down_to_bytes(const char *row, row_set from, const char *weights, int shift) {
  vint sums[4] = {half_of(shift), half_of(shift), half_of(shift), half_of(shift)};
  for (int64_t tap = 0; tap < from.count; tap += 2, row += 2 * from.stride)
    for (int half = 0; half < 2; half++) // a row past the last lies in scratch, and weighs 0
      add_middles(sums + 2 * half, v_load(row + half * VECTOR_BYTES),
                  v_load(row + from.stride + half * VECTOR_BYTES), weight_pair(weights, tap));
  return u8_from_i16(narrow(sums, shift), narrow(sums + 2, shift));
}

// Steps by `step` from 0 to `last`, which is not negative. The last step may be shorter.
#define FOR_EACH_START(at, last, step)                                                             \
  for (int64_t at = 0, next = 0; next < (last) + (step); next += (step), at = pc_min(next, last))

PC_FUNCTION(resize_down_u8, char *to, row_set from, int64_t values, const char *weights, int bits,
            char *spare) {
  const int64_t last = values - VECTOR_BYTES;
  if (from.dtype == PC_U8 && last < 0) {
    down_from_bytes(to, from.data, from, values, weights, bits - MIDDLE_BITS);
  } else if (from.dtype == PC_U8) {
    FOR_EACH_START(at, last, VECTOR_BYTES) {
      down_from_bytes(to + 2 * at, from.data + at, from, VECTOR_BYTES, weights, bits - MIDDLE_BITS);
    }
  } else if (last < 0) {
    v_store(spare, down_to_bytes(from.data, from, weights, bits + MIDDLE_BITS));
    copy_short(to, spare, values);
  } else {
    FOR_EACH_START(at, last, VECTOR_BYTES) {
      v_store(to + at, down_to_bytes(from.data + 2 * at, from, weights, bits + MIDDLE_BITS));
    }
  }
}

// Each round rotates the bits of an element's place, in the blocks of all eight vectors, by one.
PC_INLINE void shuffle_square(vint *square, int rounds, int itemsize) {
  for (int round = 0; round < rounds; round++) {
    vint next[SQUARE];
    for (int k = 0; k < SQUARE / 2; k++) {
      const vint a = square[k], b = square[k + SQUARE / 2];
      next[2 * k] = itemsize == 1 ? u8_zip0(a, b) : i16_zip0(a, b);
      next[2 * k + 1] = itemsize == 1 ? u8_zip1(a, b) : i16_zip1(a, b);
    }
    for (int k = 0; k < SQUARE; k++)
      square[k] = next[k];
  }
}

// Takes 16 bytes of each row. A vector's second block is from the row SQUARE further down.
PC_INLINE void turn_square(vint *columns, const char *row, int64_t stride, int itemsize) {
  vint square[SQUARE];
  for (int k = 0; k < SQUARE; k++, row += stride)
#if defined(PC_AVX2)
    square[k] = _mm256_loadu2_m128i((const void *)(row + SQUARE * stride), (const void *)row);
#else
    square[k] = v_load(row);
#endif
  shuffle_square(square, 3, itemsize);
  for (int k = 0; k < SQUARE; k++)
    if (itemsize == 1)
      columns[2 * k] = u8_widen0(square[k]), columns[2 * k + 1] = u8_widen1(square[k]);
    else
      columns[k] = square[k];
}

PC_FUNCTION(turn_middles, vint *columns, row_set from, int64_t values) {
  for (int64_t at = 0; at < values; at += SQUARE)
    turn_square(columns + at, from.data + 2 * at, from.stride, 2);
}

PC_FUNCTION(turn_bytes, vint *columns, row_set from, int64_t values) {
  char spare[I16_LANES][BLOCK] = {0};
  const int64_t last = pc_max(values - BLOCK, 0);
  FOR_EACH_START(at, last, BLOCK) {
    const bool is_whole = from.count == I16_LANES && values >= BLOCK;
    for (int k = 0; !is_whole && k < from.count; k++)
      copy_short(spare[k], from.data + k * from.stride + at, pc_min(values, BLOCK));
    turn_square(columns + at, is_whole ? from.data + at : spare[0], is_whole ? from.stride : BLOCK,
                1);
  }
}

PC_INLINE void turn_back(row_set to, const vint *sums, int64_t values, int itemsize) {
  for (char *start = to.data; values > 0; values -= BLOCK / itemsize, start += BLOCK) {
    vint square[SQUARE];
    for (int k = 0; k < SQUARE; k++, sums += 2 / itemsize)
      square[k] = itemsize == 1 ? u8_pack_i16(sums[0], sums[1]) : clip_middles(*sums);
    shuffle_square(square, itemsize == 1 ? 4 : 3, itemsize);
    for (int k = 0; k < SQUARE; k++)
      scatter_blocks(start + k * to.stride, SQUARE * to.stride, square[k], BLOCK);
  }
}

// Takes `group` channels at a time. All pixels get as many taps, so that the loop is predictable.
PC_INLINE void sum_columns(const band_tile *tile, int shift, int64_t channels, int group) {
  const tap_run *run = tile->table.runs, *end = run + tile->pixels;
  const char *weights = tile->table.weights;
  const int64_t most = tile->table.stride / 2, start = run->start;
  const vint *columns = (const vint *)tile->columns;
  for (vint *made = (vint *)tile->sums; run < end; run++, weights += 2 * most)
    for (int64_t channel = 0; channel < channels; channel += group) {
      const vint *column = columns + (run->first - start) * channels + channel;
      vint sums[4][2];
      for (int k = 0; k < group; k++)
        sums[k][0] = sums[k][1] = half_of(shift);
      for (int64_t tap = 0; tap < most; tap += 2, column += 2 * channels)
        for (int k = 0; k < group; k++)
          add_middles(sums[k], column[k], column[channels + k], weight_pair(weights, tap));
      for (int k = 0; k < group; k++)
        *made++ = narrow(sums[k], shift);
    }
}

PC_FUNCTION(resize_across_u8, row_set to, row_set from, const band_tile *tile) {
  const bool is_first = from.dtype == PC_U8;
  const int shift = tile->table.bits + (is_first ? -MIDDLE_BITS : MIDDLE_BITS);
  (is_first ? turn_bytes : turn_middles)((vint *)tile->columns, from, tile->values);
  if (tile->channels == 3)
    sum_columns(tile, shift, 3, 3);
  else if (tile->channels == 1)
    sum_columns(tile, shift, 1, 1);
  else if (tile->channels % 4 == 0)
    sum_columns(tile, shift, tile->channels, 4);
  else
    sum_columns(tile, shift, tile->channels, 1);
  if (is_first)
    turn_back(to, (const vint *)tile->sums, tile->pixels * tile->channels, 2);
  else
    turn_back(to, (const vint *)tile->sums, tile->pixels * tile->channels, 1);
}

static const band_method FIXED = {PC_I16, 2, PC_U8, I16_LANES, resize_down_u8, resize_across_u8};

PC_KERNELS(BAND_KERNEL("resize_filtered_i16", &FIXED));
