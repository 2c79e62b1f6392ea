// Wide images go in column tiles, so that the lines of a tile stay in the cache. A line holds the
// keys of a tile and its halo, and has margins that stand for what lies outside the image.
#pragma once

#include "image/rank/morphology.h"

enum {
  // Narrower tiles would fit a level 1 cache, but memory is faster along long rows.
  TILE_BYTES = 8192,
  // A tile may always be this many footprints wide, so that its halo is a small part of it.
  TILE_FOOTPRINTS = 4,
};

typedef struct {
  int64_t pixels;       // of a tile
  int64_t margin, line; // bytes; the line includes its margins
} tiling;

PC_INLINE tiling cut_into_tiles(const morphology *m) {
  const int64_t width = pc_max(m->image->shape[1], 1);
  const int64_t widest = pc_max(TILE_BYTES / m->pixel, TILE_FOOTPRINTS * m->width);
  const int64_t pixels = pc_divide_up(width, pc_divide_up(width, widest));
  const int64_t margin = pc_round_up(m->width / 2 * m->pixel + VECTOR_BYTES, PC_ALIGNMENT);
  const int64_t inside = pc_min(pixels + m->width - 1, width) * m->pixel;
  // An odd number of cache lines keeps the lines out of each other's cache sets.
  return (tiling){pixels, margin, pc_round_up(2 * margin + inside, PC_ALIGNMENT) | PC_ALIGNMENT};
}

// All in bytes.
typedef struct {
  int64_t out_at, out_bytes;
  int64_t source_at, source_bytes; // what the tile reads of a row
  int64_t before, after;           // and what it would read outside the image
} tile;

PC_INLINE tile tile_between(const morphology *m, int64_t left, int64_t right) {
  const int64_t start = left - m->before, stop = right - m->before + m->width - 1;
  const int64_t first = pc_max(start, 0), last = pc_min(stop, m->image->shape[1]);
  return (tile){left * m->pixel,           (right - left) * m->pixel,  first * m->pixel,
                (last - first) * m->pixel, (first - start) * m->pixel, (stop - last) * m->pixel};
}

PC_INLINE char *take_line(char **scratch, tiling size) {
  return (char *)take_scratch(scratch, size.line) + size.margin;
}

// What lies outside the image loses to any pixel.
PC_INLINE void fill_margins(char *line, const tile *t, vint losing) {
  for (int64_t at = 0; at < t->before; at += VECTOR_BYTES)
    v_store(line - at - VECTOR_BYTES, losing);
  for (int64_t at = 0; at < t->after; at += VECTOR_BYTES)
    v_store(line + t->source_bytes + at, losing);
}

PC_INLINE const char *source_row(const morphology *m, const tile *t, int64_t y) {
  return (char *)pc_row(m->image, y) + t->source_at;
}

// Makes the tile's part of row y of the result, and fetches what the row `ahead` of it will add.
PC_INLINE void finish_row(const morphology *m, const tile *t, int64_t y, int64_t ahead,
                          const char *const shifts[], int64_t count) {
  char *out = (char *)pc_row(m->out, y) + t->out_at;
  const int64_t rows = y + ahead + m->height - 1 - m->above - m->image->first_row;
  const upcoming next = {(uintptr_t)m->image->data + rows * m->image->stride[0] + t->source_at,
                         (uintptr_t)out + m->out->stride[0]};
  m->folds->finish(out, shifts, count, t->out_bytes, next);
}
