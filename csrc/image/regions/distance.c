// The exact Euclidean distance transform. Each strip of rows finds its first and last zero in each
// column, and one thread carries those from seam to seam. Each strip then has what it needs for the
// heights of its rows.
// Build: 32-byte vectors
#include <math.h>

#include "image/regions/clear_pixels.h"
#include "image/regions/distance.h"

enum { STRIP_ROWS = 32 };

// Seam k lies above strip k. Each has a padded row of distances along the columns.
typedef struct {
  const pc_view *mask, *out;
  int64_t strips, padded;
  uint16_t *upward;   // from the row above the seam
  uint16_t *downward; // from the row below it
  uint32_t *squares;
  bool has_zero;
} transform;

PC_INLINE int64_t rows_of(const transform *all, int64_t strip) {
  return pc_min(STRIP_ROWS, all->mask->shape[0] - strip * STRIP_ROWS);
}

PC_INLINE void mark_whole_blocks(const char *pixels, int itemsize, int64_t count, uint8_t *zeros) {
  for (int64_t x = 0; x < count; x += BLOCK)
    v_store(zeros + x, clear_pixels(pixels + x * itemsize, itemsize));
}

PC_FUNCTION(mark_blocks, const char *pixels, int itemsize, int64_t count, uint8_t *zeros) {
  if (itemsize == 1)
    mark_whole_blocks(pixels, 1, count, zeros);
  else if (itemsize == 2)
    mark_whole_blocks(pixels, 2, count, zeros);
  else if (itemsize == 4)
    mark_whole_blocks(pixels, 4, count, zeros);
  else
    mark_whole_blocks(pixels, 8, count, zeros);
}

// Fills a padded row, and a block beyond it, with masks of the zeros.
PC_FUNCTION(mark_zeros, const pc_view *mask, int64_t y, uint8_t *zeros) {
  const int64_t width = mask->shape[1], whole = width / BLOCK * BLOCK, size = mask->itemsize;
  const char *pixels = pc_row(mask, y);
  mark_blocks(pixels, size, whole, zeros);
  if (whole == width)
    return;
  if (whole) {
    mark_blocks(pixels + (width - BLOCK) * size, size, BLOCK, zeros + width - BLOCK);
  } else {
    char few[BLOCK * 8] = {0};
    copy_short(few, pixels, width * size);
    mark_blocks(few, size, BLOCK, zeros);
  }
  v_store(zeros + width, u8_splat(zeros[width - 1]));
}

// A byte of 255 becomes NO_HEIGHT.
PC_INLINE void store_widened(uint16_t *to, vint bytes) {
  const vint spread = v_spread(bytes), none = u8_eq(spread, u8_splat(255));
  v_store(to, u8_zip0(spread, none));
  v_store(to + I16_LANES, u8_zip1(spread, none));
}

PC_FUNCTION(find_outer_zeros, void *context, int64_t strip, void *scratch) {
  const transform *all = context;
  const int64_t padded = all->padded, rows = rows_of(all, strip);
  uint8_t *top = memset(scratch, 255, 2 * padded), *bottom = top + padded, *zeros = bottom + padded;
  for (int64_t row = 0; row < rows; row++) {
    mark_zeros(all->mask, strip * STRIP_ROWS + row, zeros);
    const vint from_top = u8_splat(row), from_bottom = u8_splat(rows - 1 - row);
    for (int64_t x = 0; x < padded; x += BLOCK) {
      const vint inside = v_not(v_load(zeros + x));
      v_store(top + x, u8_min(v_load(top + x), v_or(inside, from_top)));
      v_store(bottom + x, u8_min(v_load(bottom + x), v_or(inside, from_bottom)));
    }
  }
  for (int64_t x = 0; x < padded; x += BLOCK) {
    store_widened(all->downward + strip * padded + x, v_load(top + x));
    store_widened(all->upward + (strip + 1) * padded + x, v_load(bottom + x));
  }
}

PC_INLINE void lower_to(uint16_t *to, const uint16_t *a, const uint16_t *b, int rows_from_b,
                        int64_t count) {
  for (int64_t x = 0; x < count; x += I16_LANES)
    v_store(to + x, u16_min(v_load(a + x), u16_add_sat(v_load(b + x), i16_splat(rows_from_b))));
}

PC_FUNCTION(carry_across_seams, transform *all) {
  const int64_t padded = all->padded;
  uint16_t *up = memset(all->upward, 0xFF, padded * sizeof *up);
  uint16_t *down = memset(all->downward + all->strips * padded, 0xFF, padded * sizeof *down);
  for (int64_t strip = 0; strip < all->strips; strip++, up += padded, down -= padded) {
    lower_to(up + padded, up + padded, up, STRIP_ROWS, padded);
    lower_to(down - padded, down - padded, down, STRIP_ROWS, padded);
  }
  for (int64_t x = 0; x < padded; x += I16_LANES)
    all->has_zero |= v_any(v_not(v_load(all->downward + x)));
}

PC_FUNCTION(write_strip, void *context, int64_t strip, void *scratch) {
  const transform *all = context;
  const int64_t width = all->mask->shape[1], padded = all->padded;
  const int64_t first = strip * STRIP_ROWS, rows = rows_of(all, strip);
  uint16_t *downward = (uint16_t *)((char *)scratch + distance_row_scratch(width));
  uint8_t *zeros = (uint8_t *)(downward + STRIP_ROWS * padded);
  const uint16_t *below = all->downward + (strip + 1) * padded;
  for (int64_t row = rows - 1; row >= 0; row--) {
    uint16_t *own = downward + row * padded;
    mark_zeros(all->mask, first + row, zeros);
    for (int64_t x = 0; x < padded; x += BLOCK) {
      const vint bytes = v_spread(v_load(zeros + x));
      const vint halves[2] = {u8_zip0(bytes, bytes), u8_zip1(bytes, bytes)};
      for (int64_t v = 0, at = x; v < 2; v++, at += I16_LANES)
        v_store(own + at, v_clear(u16_add_sat(v_load(below + at), i16_splat(1)), halves[v]));
    }
    below = own;
  }
  const distance_row line = start_distance_rows(width, all->squares, scratch);
  const uint16_t *above = all->upward + strip * padded;
  for (int64_t row = 0; row < rows; row++, above = line.heights) {
    lower_to(line.heights, downward + row * padded, above, 1, padded);
    write_distance_row(&line, pc_row(all->out, first + row));
  }
}

PC_FUNCTION(write_infinities, void *context, int64_t strip, void *scratch) {
  const transform *all = context;
  for (int64_t x = 0; x < all->padded; x += F32_LANES)
    f32_store((float *)scratch + x, f32_splat(INFINITY));
  for (int64_t row = 0; row < rows_of(all, strip); row++)
    memcpy(pc_row(all->out, strip * STRIP_ROWS + row), scratch, all->out->shape[1] * sizeof(float));
}

PC_FUNCTION(distance_transform, const pc_job *job, const pc_window *window) {
  (void)window;
  const pc_view *mask = job->in[0];
  if (!pc_size(mask))
    return;
  transform all = {mask, job->out[0], pc_divide_up(mask->shape[0], STRIP_ROWS),
                   pc_round_up(mask->shape[1], BLOCK), .upward = job->scratch};
  const int64_t seams = (all.strips + 1) * all.padded, reach = all.padded + MARGIN;
  all.downward = all.upward + seams;
  all.squares = (uint32_t *)(all.downward + seams) + reach;
  for (int64_t offset = 0; offset < reach; offset++)
    all.squares[offset] = all.squares[-offset] = offset * offset;
  pc_fork(job, all.strips, find_outer_zeros, &all);
  carry_across_seams(&all);
  pc_fork(job, all.strips, all.has_zero ? write_strip : write_infinities, &all);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t strips = pc_divide_up(job->in[0]->shape[0], STRIP_ROWS);
  const int64_t width = job->in[0]->shape[1], padded = pc_round_up(width, BLOCK);
  needs->scratch = 2 * ((strips + 1) * padded * sizeof(uint16_t) + (padded + MARGIN) * 4);
  needs->task_scratch =
      distance_row_scratch(width) + STRIP_ROWS * padded * sizeof(uint16_t) + padded + BLOCK;
}

PC_KERNELS({"distance_transform", distance_transform, .prepare = prepare});
