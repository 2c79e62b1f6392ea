// Canny's two steps, and the planes of bits between them.
//
// A plane is cut into strips of 16 rows. A column of a strip is one 16-bit lane, with the top row
// in bit 0, so that a vector holds a whole tile and needs no packing on any ISA.
#pragma once

#include "simd/simd.h"

enum { STRIP_ROWS = 16, TILE_COLUMNS = I16_LANES, SPARE_TILES = 2 };

typedef struct {
  int64_t size, squared; // `squared` magnitudes are those of the l2 norm
  int64_t low, high;     // from 0 up, in the magnitudes' own units
} canny_params;

typedef struct {
  uint16_t *edges;
  uint16_t *weak;       // ridge pixels between the thresholds that no edge has reached yet
  int64_t pitch;        // tiles from one strip to the next, the spare ones included
  const uint16_t *none; // an empty strip
  uint8_t *waiting;     // for each tile, whether a visit is due
  int64_t *stack;       // has room for each tile
} canny_planes;

typedef struct {
  int64_t first, stop;
} strip_range;

// A row's lanes: whole pairs of tiles, its empty right margin, and the next row's left one.
PC_INLINE int64_t padded_columns(int64_t width) {
  return pc_round_up(width, 2 * TILE_COLUMNS) + SPARE_TILES * TILE_COLUMNS;
}

int64_t canny_ridges_scratch(int64_t width) PC_SYMBOL(canny_ridges_scratch);

// Fills these strips of both planes.
void canny_ridges(const pc_view *src, const canny_params *params, const canny_planes *planes,
                  strip_range strips, void *scratch) PC_SYMBOL(canny_ridges);

// Follows the edges that enter the strips `from` as far as they lead inside the strips `within`.
void canny_follow(const canny_planes *planes, strip_range from, strip_range within)
    PC_SYMBOL(canny_follow);
