// Build: 32-byte vectors
#include "expression/scattered.h"

#include <stdlib.h>

PC_INLINE void move_sized(char *dense, map_tile spaced, bool stores, int size) {
  for (int64_t y = 0; y < spaced.rows; y++) {
    char *element = spaced.data + y * spaced.row_stride;
    int64_t left = spaced.columns;
    for (; left >= 4; left -= 4)
      for (int k = 0; k < 4; k++, element += spaced.column_stride, dense += size)
        memcpy(stores ? element : dense, stores ? dense : element, size);
    for (; left > 0; left--, element += spaced.column_stride, dense += size)
      memcpy(stores ? element : dense, stores ? dense : element, size);
  }
}

PC_INLINE void move_elements(char *dense, map_tile spaced, bool stores) {
  if (spaced.itemsize == 1)
    move_sized(dense, spaced, stores, 1);
  else if (spaced.itemsize == 2)
    move_sized(dense, spaced, stores, 2);
  else if (spaced.itemsize == 4)
    move_sized(dense, spaced, stores, 4);
  else
    move_sized(dense, spaced, stores, 8);
}

static void plan_picking(picking *pick, map_tile from) {
  const int64_t across = (from.columns - 1) * from.column_stride, down = llabs(from.row_stride);
  const int64_t span = llabs(across) + from.itemsize, bytes = from.columns * from.itemsize;
  pick->rows = span > 16 || down > 16 || !down ? 0 : pc_min((16 - span) / down + 1, 16 / bytes);
  if (pick->rows * from.columns < 2) {
    pick->rows = 0;
    return;
  }
  pick->first = pc_min(across, 0) + (from.row_stride < 0 ? span - 16 : 0);
  pick->spare = pc_max(pc_divide_up(16 - span, down), pick->rows - 1);
  memset(pick->index, 0, 16);
  uint8_t *next = pick->index;
  for (int64_t y = 0; y < pick->rows; y++)
    for (int64_t x = 0; x < from.columns; x++)
      for (int byte = 0; byte < from.itemsize; byte++)
        *next++ = y * from.row_stride + x * from.column_stride + byte - pick->first;
}

// Channels, every other element, and reversed axes. Returns how many rows it has done.
static int64_t pick_rows(char *dense, map_tile from, picking *pick) {
  if (pick->rows < 0)
    plan_picking(pick, from);
  const int64_t rows = pick->rows, bytes = rows * from.columns * from.itemsize;
  if (!rows)
    return 0;
  const vint index = v_load_block(pick->index);
  const int64_t end = from.rows - pick->spare;
  int64_t y = 0;
  const char *next = from.data + pick->first;
#pragma GCC unroll 4
  for (; y < end; y += rows, dense += bytes, next += rows * from.row_stride)
    v_store_block(dense, u8_lookup(v_load_block(next), index));
  return y;
}

static void gather_row(char *dense, map_tile from, shuffles *kept) {
  const map_tile column = {from.data, from.columns, 1, from.column_stride, 0, from.itemsize};
  const int64_t done = pick_rows(dense, column, &kept->picks[0]);
  from.data += done * from.column_stride, from.columns -= done, from.rows = 1;
  move_elements(dense + done * from.itemsize, from, false);
}

PC_INLINE void repeat_sized(char *dense, map_tile from, int size) {
  const int64_t bytes = from.columns * size;
  for (; from.rows > 0; from.rows--, from.data += from.row_stride, dense += bytes) {
    const vint value = splat_element(from.data, size);
    for (int64_t x = 0; x < bytes; x += 2 * VECTOR_BYTES)
      v_store(dense + x, value), v_store(dense + x + VECTOR_BYTES, value);
  }
}

static void gather_rows(char *dense, map_tile from, shuffles *kept) {
  const int64_t bytes = from.columns * from.itemsize;
  const bool is_plain = from.column_stride == from.itemsize || !from.column_stride;
  if (from.rows > 1 && !from.row_stride) {
    const int64_t total = from.rows * bytes;
    from.rows = 1;
    gather_rows(dense, from, kept);
    for (int64_t done = bytes; done < total; done *= 2)
      memcpy(dense + done, dense, pc_min(done, total - done));
    return;
  }
  if (from.rows > 1 && (from.column_stride || from.row_stride != from.itemsize)) {
    const int64_t done = pick_rows(dense, from, &kept->picks[1]);
    dense += done * bytes, from.data += done * from.row_stride, from.rows -= done;
  }
  if (!from.column_stride && bytes > VECTOR_BYTES && from.itemsize == 4)
    repeat_sized(dense, from, 4);
  else if (is_plain)
    gather_tile(dense, from, &kept->repeats);
  else if (from.columns < 16)
    move_elements(dense, from, false);
  else
    for (; from.rows > 0; from.rows--, from.data += from.row_stride, dense += bytes)
      gather_row(dense, from, kept);
}

// A vector's second block, if it has one, comes from `distance` bytes further on.
PC_INLINE vint load_apart(const char *from, int64_t distance) {
  static const int64_t SECOND[4] = {0, 0, -1, -1};
  const vint first = v_load_block(from);
  return VECTOR_BYTES == 16 ? first
                            : v_select(v_load(SECOND), v_load_block(from + distance), first);
}

// Each block of a plane takes its bytes from `channels` blocks of pixels.
PC_INLINE void split_pixels(map_tile planes, const char *dense, int channels) {
  static const uint8_t PLACES[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const vint place = v_load_block(PLACES), element = v_and(place, u8_splat(-planes.itemsize));
  vint first = place, picks[4][4];
  for (int c = 1; c < channels; c++)
    first = u8_add(first, element);
  for (int c = 0; c < channels; c++)
    for (int k = 0; k < channels; k++) {
      const vint index = u8_add(first, u8_splat(c * planes.itemsize - 16 * k));
      picks[c][k] = v_or(index, u8_gt(index, u8_splat(15)));
    }
  FOR_EACH_START(at, planes.rows * planes.itemsize - VECTOR_BYTES, VECTOR_BYTES) {
    vint pixels[4];
    for (int k = 0; k < channels; k++)
      pixels[k] = load_apart(dense + at * channels + 16 * k, 16 * channels);
    for (int c = 0; c < channels; c++) {
      vint plane = u8_lookup(pixels[0], picks[c][0]);
      for (int k = 1; k < channels; k++)
        plane = v_or(plane, u8_lookup(pixels[k], picks[c][k]));
      v_store(planes.data + c * planes.column_stride + at, plane);
    }
  }
}

static void scatter_elements(map_tile to, char *dense) {
  const bool has_planes = to.row_stride == to.itemsize && to.rows * to.itemsize >= VECTOR_BYTES;
  if (has_planes && to.columns == 2)
    split_pixels(to, dense, 2);
  else if (has_planes && to.columns == 3)
    split_pixels(to, dense, 3);
  else if (has_planes && to.columns == 4)
    split_pixels(to, dense, 4);
  else
    move_elements(dense, to, true);
}

void move_tile(const space *tiled, int operand, int itemsize, char *dense, char *data,
               int64_t count, int outer, shuffles *kept) {
  const axis *axes = tiled->axes;
  int64_t inner = 1;
  for (int d = 0; d < outer; d++)
    inner *= axes[d].length;
  if (outer > 1) {
    for (int64_t k = 0; k < count / inner; k++)
      move_tile(tiled, operand, itemsize, dense + k * inner * itemsize,
                data + k * axes[outer].stride[operand], inner, outer - 1, kept);
    return;
  }
  const map_tile spaced = {data,
                           outer ? count / inner : 1,
                           outer ? inner : count,
                           axes[outer].stride[operand],
                           axes[0].stride[operand],
                           itemsize};
  if (kept)
    gather_rows(dense, spaced, kept);
  else if (spaced.column_stride == itemsize)
    scatter_tile(spaced, dense);
  else
    scatter_elements(spaced, dense);
}
