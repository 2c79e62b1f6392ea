// The elements that an expression visits, as nested loops over all its operands, cut into tiles.
#pragma once

#include "expression/instruction.h"

enum {
  TILE_BYTES = 4096,         // of its widest elements, at most
  LARGEST_BLOCK = 32,        // of any ISA; tiles are the same on all, and so is the order of a sum
  LONGEST_GATHERED_ROW = 47, // in a reduction; a longer one makes tiles of its own
  PLACE = 2 * PC_MAX_OPERANDS, // the operand after the inputs and outputs: an index, not memory
  OPERANDS = PLACE + 1,
};

typedef struct {
  int64_t length;
  int64_t stride[OPERANDS];
} axis;

// Axes, innermost first. A tile takes the first `whole` of them entirely, and `part` of the next.
typedef struct {
  axis axes[PC_MAX_DIMS + 1];
  int depth, whole;
  int64_t inner; // the elements of the whole axes
  int64_t part, parts, tiles;
} space;

// The operands that are in use.
typedef struct {
  int count;
  int8_t index[OPERANDS];
  int itemsize[OPERANDS];
} operand_set;

// How an operand's elements lie in a tile.
typedef enum { DENSE, UNIFORM, SCATTERED } spread;

// Axes are added from the innermost on. One that continues the last is merged with it.
void add_axis(space *s, const operand_set *used, const axis *outer) PC_SYMBOL(add_axis);

// Tiles have at most this many elements, and take the first `whole` axes entirely.
void cut_into_tiles(space *s, int whole, int64_t elements) PC_SYMBOL(cut_into_tiles);

// How many axes fit a tile entirely, if its rows are so short.
int whole_axes(const space *s, int64_t longest_row, int64_t elements) PC_SYMBOL(whole_axes);

spread spread_of(const space *s, int operand, int itemsize) PC_SYMBOL(spread_of);

// A place among the tiles.
typedef struct {
  int64_t index[PC_MAX_DIMS + 1]; // on the axes from `whole` on; the first counts elements
  int64_t offset[OPERANDS];
} cursor;

void seek_tile(cursor *at, const space *s, const operand_set *used, int64_t index)
    PC_SYMBOL(seek_tile);

PC_INLINE int64_t tile_elements(const cursor *at, const space *s) {
  return s->inner * pc_min(s->part, s->axes[s->whole].length - at->index[s->whole]);
}

PC_INLINE void next_tile(cursor *at, const space *s, const operand_set *used) {
  for (int d = s->whole; d < s->depth; d++) {
    const int64_t ahead = d == s->whole ? s->part : 1;
    const bool carries = at->index[d] + ahead >= s->axes[d].length;
    const int64_t moved = carries ? -at->index[d] : ahead;
    at->index[d] += moved;
    for (int k = 0; k < used->count; k++)
      at->offset[used->index[k]] += moved * s->axes[d].stride[used->index[k]];
    if (!carries)
      return;
  }
}
