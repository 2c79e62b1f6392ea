// Reads part of an image in raster order as dense runs, where they lie. Unlike chunks, they depend
// on the strides, so they are for reductions that are exact.
#pragma once

#include "image/statistics/chunks.h"

enum {
  RUN_STEP = 3 * VECTOR_BYTES, // whole pixels of 1 to 4 channels
  RUN_BYTES = 16 * RUN_STEP,   // keeps counts in 8 bits, and sums in 16
  SHORTEST_ROW_IN_PLACE = 2 * RUN_STEP,
};

// A run that is shorter than a step is padded to one, with copies of its first pixel.
typedef struct {
  const uint8_t *data;
  int64_t bytes;
  int64_t place; // in bytes from the first pixel, without the gaps between rows
} run;

typedef struct {
  const pc_view *image;
  uint8_t *buffer; // of CHUNK_BYTES
  const uint8_t *next;
  int64_t place, stop, left_in_row;
  int64_t row_bytes, gap, pixel_size;
} run_reader;

PC_INLINE run_reader read_runs(const pc_view *image, int64_t start, int64_t stop, uint8_t *buffer) {
  const int64_t row_bytes = image->shape[1] * pc_pixel_size(image);
  const int64_t gap = image->stride[0] - row_bytes;
  const int64_t y = gap ? start / row_bytes : 0, x = start - y * row_bytes;
  run_reader from = {image, buffer, (const uint8_t *)pc_row(image, y) + x, start, stop};
  from.row_bytes = row_bytes, from.gap = gap, from.pixel_size = pc_pixel_size(image);
  from.left_in_row = gap && row_bytes >= SHORTEST_ROW_IN_PLACE ? row_bytes - x : INT64_MAX;
  if (gap && row_bytes < SHORTEST_ROW_IN_PLACE)
    from.next = NULL;
  return from;
}

PC_INLINE run_reader read_part(const pc_view *image, int64_t part, int64_t parts, uint8_t *buffer) {
  const chunk_range range = chunks_of_part(image, part, parts);
  return read_runs(image, range.first * CHUNK_BYTES,
                   pc_min(range.stop * CHUNK_BYTES, count_bytes(image)), buffer);
}

PC_INLINE bool has_runs(const run_reader *from) { return from->place < from->stop; }

// The bytes of the whole pixels since the last aligned one, where there is such.
PC_INLINE int64_t misalignment(const uint8_t *pixel, int64_t pixel_size) {
  enum { THIRD = 43 }; // the inverse of 3, modulo 64
  const uintptr_t address = (uintptr_t)pixel;
  return pixel_size == 3 ? address * THIRD % VECTOR_BYTES * 3
                         : address % VECTOR_BYTES & -pixel_size;
}

// About `length` bytes, which is whole steps and less than a chunk, or the rest of a row.
PC_INLINE run next_run(run_reader *from, int64_t length) {
  if (from->left_in_row == 0) {
    from->next += from->gap;
    from->left_in_row = from->row_bytes;
  }
  const int64_t left = pc_min(from->left_in_row, from->stop - from->place);
  run found = {from->next, left, from->place};
  if (left > length + RUN_STEP)
    found.bytes = length - misalignment(found.data, from->pixel_size);
  if (__builtin_expect(!found.data || found.bytes < RUN_STEP, 0))
    found.data = copy_padded(from->image, found.place, found.bytes, from->buffer);
  if (from->next)
    from->next += found.bytes;
  from->place += found.bytes;
  from->left_in_row -= found.bytes;
  return found;
}

// All ones in the bytes before `count`, which is within a step of the vector's own places.
PC_INLINE vint bytes_before(int64_t count) {
  static const uint8_t EDGE[2 * RUN_STEP + VECTOR_BYTES] = {[0 ... RUN_STEP - 1] = 255};
  return v_load(EDGE + RUN_STEP - count);
}
