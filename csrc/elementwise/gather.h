// Moving a tile of an operand to and from a dense buffer.
#pragma once

#include "elementwise/map.h"
#include "simd/splat.h"

enum { SHORT_ROW = 32 }; // rows below this length are repeated by shuffles

typedef struct {
  char *data;
  int64_t rows, columns;
  int64_t row_stride, column_stride; // the latter is the item size, or 0
  int itemsize;
} map_tile;

// The shuffles that repeat each element of a vector `copies` times.
typedef struct {
  int64_t copies; // 0 until the table is made
  uint8_t source[SHORT_ROW];
  uint8_t index[SHORT_ROW][VECTOR_BYTES];
} repeat_table;

static void make_repeat_table(repeat_table *table, int copies, int itemsize) {
  table->copies = copies;
  int source = 0, copy = 0;
  for (int vector = 0; vector < copies; vector++) {
    table->source[vector] = pc_min(source, VECTOR_BYTES - REACH);
    for (int byte = 0; byte < VECTOR_BYTES; byte++) {
      const int within = byte & (itemsize - 1);
      table->index[vector][byte] = source + within - table->source[vector];
      if (within == itemsize - 1 && ++copy == copies)
        copy = 0, source += itemsize;
    }
  }
}

PC_INLINE void repeat_vectors(char *restrict buffer, const char *source, int64_t vectors,
                              const repeat_table *restrict table, int copies) {
  for (; vectors > 0; vectors--, source += VECTOR_BYTES)
    for (int k = 0; k < copies; k++, buffer += VECTOR_BYTES)
      v_store(buffer, shuffle_from(source + table->source[k], v_load(table->index[k])));
}

// Spreads a dense column over short rows, as a mask over channels.
PC_FUNCTION(repeat_column, char *buffer, const char *column, int64_t vectors, int copies,
            int itemsize, repeat_table *table) {
  if (table->copies != copies)
    make_repeat_table(table, copies, itemsize);
  if (copies == 3)
    repeat_vectors(buffer, column, vectors, table, 3);
  else if (copies == 4)
    repeat_vectors(buffer, column, vectors, table, 4);
  else
    repeat_vectors(buffer, column, vectors, table, copies);
}

// May write one vector past the tile's size.
PC_INLINE void gather_tile(char *buffer, map_tile from, repeat_table *table) {
  const int64_t bytes = from.columns * from.itemsize;
  int64_t y = 0;
  if (from.column_stride) {
    for (; y < from.rows; y++)
      copy_short(buffer + y * bytes, from.data + y * from.row_stride, bytes);
    return;
  }
  const int64_t vectors = from.rows * from.itemsize / VECTOR_BYTES;
  if (vectors && from.row_stride == from.itemsize && from.columns > 1 && from.columns < SHORT_ROW) {
    repeat_column(buffer, from.data, vectors, from.columns, from.itemsize, table);
    y = vectors * VECTOR_BYTES >> __builtin_ctz(from.itemsize);
  }
  for (; y < from.rows; y++) {
    const vint value = splat_element(from.data + y * from.row_stride, from.itemsize);
    for (int64_t x = 0; x < bytes; x += VECTOR_BYTES)
      v_store(buffer + y * bytes + x, value);
  }
}

PC_INLINE void scatter_tile(map_tile to, const char *buffer) {
  const int64_t bytes = to.columns * to.itemsize;
  for (int64_t y = 0; y < to.rows; y++)
    copy_short(to.data + y * to.row_stride, buffer + y * bytes, bytes);
}
