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

// The rows that make one.
typedef struct {
  const char *row, *weights;
  int64_t stride, count;
  int shift;
} row_taps;

// For one or two vectors of each row, of which only `count` bytes exist if that is less than one.
PC_INLINE void down_from_bytes(char *to, row_taps from, int64_t at, int64_t count, int vectors) {
  vint sums[8];
  for (int k = 0; k < 4 * vectors; k++)
    sums[k] = half_of(from.shift);
  const char *row = from.row + at, *weights = from.weights;
  for (int64_t left = from.count; left > 1; left -= 2, row += 2 * from.stride, weights += 4)
    for (int k = 0; k < vectors; k++)
      add_bytes(sums + 4 * k, load_some(row + k * VECTOR_BYTES, count),
                load_some(row + k * VECTOR_BYTES + from.stride, count), weight_pair(weights, 0));
  for (int k = 0; k < vectors && from.count % 2; k++)
    add_bytes(sums + 4 * k, load_some(row + k * VECTOR_BYTES, count), v_zero(),
              weight_pair(weights, 0));
  for (int k = 0; k < 2 * vectors; k++)
    scatter_blocks(to + 2 * (at + k / 2 * VECTOR_BYTES) + k % 2 * BLOCK, 2 * BLOCK,
                   clip_middles(narrow(sums + 2 * k, from.shift)), BLOCK);
}

PC_INLINE vint down_to_bytes(row_taps from, int64_t at) {
  const vint half_step = half_of(from.shift);
  vint sums[4] = {half_step, half_step, half_step, half_step};
  const char *row = from.row + 2 * at;
  for (int64_t tap = 0; tap < from.count; tap += 2, row += 2 * from.stride)
    for (int half = 0; half < 2; half++) // a row past the last lies in scratch, and weighs 0
      add_middles(sums + 2 * half, v_load(row + half * VECTOR_BYTES),
                  v_load(row + from.stride + half * VECTOR_BYTES), weight_pair(from.weights, tap));
  return u8_from_i16(narrow(sums, from.shift), narrow(sums + 2, from.shift));
}

PC_INLINE void down_rows(const row_set *to, const row_set *from, const filter_table *table,
                         int64_t values, bool is_first, bool is_short) {
  row_taps own = {.stride = from->stride,
                  .shift = table->bits + (is_first ? -MIDDLE_BITS : MIDDLE_BITS)};
  for (int64_t y = 0; y < to->count; y++) {
    char *made = to->data + y * to->stride;
    own.row = from->data + (table->runs[y].first - from->first) * own.stride;
    own.weights = table->weights + y * table->stride, own.count = table->runs[y].count;
    int64_t done = 0;
    for (; is_first && !is_short && done <= values - 2 * VECTOR_BYTES; done += 2 * VECTOR_BYTES)
      down_from_bytes(made, own, done, VECTOR_BYTES, 2);
    for (; done < values; done += VECTOR_BYTES) {
      const int64_t at = is_short ? 0 : pc_min(done, values - VECTOR_BYTES);
      if (is_first) {
        down_from_bytes(made, own, at, is_short ? values : VECTOR_BYTES, 1);
      } else {
        const vint bytes = down_to_bytes(own, at);
        if (is_short)
          copy_short(made, &bytes, values);
        else
          v_store(made + at, bytes);
      }
    }
  }
}

PC_FUNCTION(resize_down_u8, const row_set *to, const row_set *from, const filter_table *table,
            int64_t values, char *spare) {
  (void)spare;
  if (values < VECTOR_BYTES)
    down_rows(to, from, table, values, from->dtype == PC_U8, true);
  else if (from->dtype == PC_U8)
    down_rows(to, from, table, values, true, false);
  else
    down_rows(to, from, table, values, false, false);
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

PC_FUNCTION(turn_middles, vint *columns, const row_set *from, int64_t values) {
  const row_set own = *from;
  for (int64_t at = 0; at < values; at += SQUARE)
    turn_square(columns + at, own.data + 2 * at, own.stride, 2);
}

PC_FUNCTION(turn_bytes, vint *columns, const row_set *from, int64_t values) {
  const row_set own = *from;
  FOR_EACH_STEP(at, values - BLOCK, BLOCK) {
    for (int k = 0; k < I16_LANES / 4; k++) // a cache line of each row in four steps
      prefetch(own.data, at + own.ahead + (4 * k + at / BLOCK % 4) * own.stride);
    turn_square(columns + at, own.data + at, own.stride, 1);
  }
}

PC_INLINE void turn_back(row_set to, const vint *sums, int64_t values, int itemsize) {
  FOR_EACH_STEP(at, values - BLOCK / itemsize, BLOCK / itemsize) {
    vint square[SQUARE];
    for (int k = 0; k < SQUARE; k++)
      square[k] = itemsize == 1 ? u8_pack_i16(sums[at + 2 * k], sums[at + 2 * k + 1])
                                : clip_middles(sums[at + k]);
    shuffle_square(square, itemsize == 1 ? 4 : 3, itemsize);
    for (int k = 0; k < I16_LANES / 4 && itemsize == 1; k++)
      prefetch(to.data, at + to.ahead + (4 * k + at / BLOCK % 4) * to.stride);
    for (int k = 0; k < SQUARE; k++)
      scatter_blocks(to.data + at * itemsize + k * to.stride, SQUARE * to.stride, square[k], BLOCK);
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

PC_FUNCTION(resize_across_u8, const row_set *to, const row_set *from, const band_tile *tile) {
  const bool is_first = from->dtype == PC_U8;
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
    turn_back(*to, (const vint *)tile->sums, tile->pixels * tile->channels, 2);
  else
    turn_back(*to, (const vint *)tile->sums, tile->pixels * tile->channels, 1);
}

static const band_method FIXED = {PC_I16, 2, PC_U8, I16_LANES, resize_down_u8, resize_across_u8};

PC_KERNELS(BAND_KERNEL("resize_filtered_i16", &FIXED));
