// The exact mean of a rectangle of bytes.
//
// Build: no scheduling
#include "image/filters/rectangle.h"

// The sums of an odd number of bytes, for the first and second half of each block.
PC_INLINE void sum_bytes(vint sums[], const char *source, int64_t count, int64_t apart) {
  UNROLLED (half, 2)
    sums[half] = widen_half(half, v_load(source));
  for (int64_t k = 1; k < count; k += 2)
    UNROLLED (half, 2)
      sums[half] = i16_add(sums[half], weigh_half(half, v_load(source + k * apart),
                                                  v_load(source + (k + 1) * apart), 1, 1));
}

PC_INLINE void average_step(walker *at, const void *context) {
  const int size = *(const int *)context;
  vint sums[2];
  sum_bytes(sums, at->source, size, at->channels);
  UNROLLED (half, 2) {
    const vint sum = sum_down(PC_I16, at->kept + half * (size - 1), size, sums[half]);
    // For an area of 9, a reciprocal in 15 bits is exact.
    sums[half] = size == 3 ? i16_mul_q15(sum, i16_splat(3641))
                           : divided(PC_I16, sum, make_divider(PC_I16, size * size));
  }
  at->results[0] = u8_pack_i16(sums[0], sums[1]);
}

PC_INLINE void average_square(const stencil_band *band, int size) {
  walk(band, byte_column(2 * (size - 1), size > 3), average_step, &size);
}

BAND_FILTER(box_u8_3x3) { average_square(band, 3); }
BAND_FILTER(box_u8_5x5) { average_square(band, 5); }
BAND_FILTER(box_u8_7x7) { average_square(band, 7); }

// Adds `count` blocks of type `from` that lie `apart` elements from each other.
PC_INLINE void add_blocks(pc_dtype lanes, vint sums[], pc_dtype from, const char *line, int64_t i,
                          int64_t count, int64_t apart) {
  for (int64_t k = 0; k < count; k++, i += apart)
    UNROLLED (v, lane_size(lanes))
      sums[v] = lanes_add(lanes, sums[v],
                          lanes_load(lanes, from, line, i + v * VECTOR_BYTES / lane_size(lanes)));
}

// The sums of runs of bytes, in int16.
PC_INLINE void make_runs(const stencil_row *row, side across) {
  const char *source = row->source;
  char *runs = row->work;
  const int64_t channels = row->channels;
  OVERLAPPING_STEPS (i, source_count(row) - (across.run - 1) * channels, VECTOR_BYTES) {
    vint sums[2] = {v_zero(), v_zero()};
    add_blocks(PC_I16, sums, PC_U8, source, i, across.run, channels);
    UNROLLED (v, 2)
      v_store(runs + 2 * i + v * VECTOR_BYTES, sums[v]);
  }
}

// The ring holds each row's horizontal sums. They are exact, so the totals of the columns can
// simply gain the newest row and lose the oldest.
PC_INLINE void average_row(const stencil_row *given, pc_dtype lanes, pc_dtype totals) {
  const stencil_row row = *given;
  const side across = split_side(row.width);
  const int size = lane_size(lanes), total_size = lane_size(totals);
  const int64_t done = across.runs * across.run;
  const divider area = make_divider(totals, row.height * row.width);
  char *newest = ring_at(&row, row.height - 1, 0, size), *kept = row.totals + row.at * total_size;
  const char *oldest = ring_at(&row, 0, 0, size);
  if (across.runs)
    make_runs(&row, across);
  for (int64_t i = 0; i < row.count; i += STENCIL_BLOCK) {
    fetch(row.next_source, i, 1);
    fetch(row.next_out, i, 1);
    vint sums[4] = {v_zero(), v_zero(), v_zero(), v_zero()};
    add_blocks(lanes, sums, PC_I16, row.work, i, across.runs, across.run * row.channels);
    add_blocks(lanes, sums, PC_U8, row.source, i + done * row.channels, row.width - done,
               row.channels);
    UNROLLED (v, size)
      v_store(newest + i * size + v * VECTOR_BYTES, sums[v]);
    UNROLLED (v, total_size) {
      const int64_t at = i + v * VECTOR_BYTES / total_size;
      vint total = totals == lanes ? sums[v] : lanes_load(totals, lanes, newest, at);
      if (row.pushed)
        total = lanes_add(totals, total, v_load(kept + at * total_size));
      v_store(kept + at * total_size,
              row.out ? lanes_sub(totals, total, lanes_load(totals, lanes, oldest, at)) : total);
      sums[v] = divided(totals, total, area);
    }
    if (row.out)
      v_store(row.out + i, totals == PC_I16 ? u8_from_i16(sums[0], sums[1])
                                            : u8_from_i32(sums[0], sums[1], sums[2], sums[3]));
  }
}

// The caller checks that a 16-bit reciprocal divides by the area exactly.
ROW_FILTER(box_u8) { average_row(row, PC_I16, PC_I16); }
// Up to a width of 257, the sum of a row still fits 16 bits.
ROW_FILTER(box_large_u8) { average_row(row, PC_I16, PC_I32); }
ROW_FILTER(box_wide_u8) { average_row(row, PC_I32, PC_I32); }

PC_KERNELS(STENCIL_KERNEL(box_u8, BY_BANDS(box_u8_3x3, 4, .side = 3),
                          BY_BANDS(box_u8_5x5, 8, .side = 5), BY_BANDS(box_u8_7x7, 12, .side = 7),
                          BY_ROWS(box_u8, 2, 2)),
           STENCIL_KERNEL(box_large_u8, BY_ROWS(box_large_u8, 4, 2)),
           STENCIL_KERNEL(box_wide_u8, BY_ROWS(box_wide_u8, 4, 2)));
