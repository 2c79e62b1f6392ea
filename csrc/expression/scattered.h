// Moving the tile of an operand that is not dense, to and from a dense buffer.
#pragma once

#include "elementwise/gather.h"
#include "expression/space.h"

// Picks the elements of several rows out of 16 bytes.
typedef struct {
  int64_t rows;  // at a time, or 0 if it does not pay, or -1 until that is known
  int64_t first; // where the 16 bytes start, from the first element
  int64_t spare; // how many rows must follow, so that all 16 are the operand's
  uint8_t index[16];
} picking;

// What one operand's tiles have in common.
typedef struct {
  repeat_table repeats;
  picking picks[2]; // along a row, and over rows
} shuffles;

PC_INLINE void forget_shuffles(shuffles *kept) {
  kept->repeats.copies = 0, kept->picks[0].rows = kept->picks[1].rows = -1;
}

// Copies `count` elements on the axes up to `outer`. Without `kept`, it is from `dense` to `data`;
// otherwise the other way, and it may write two vectors past the end.
void move_tile(const space *tiled, int operand, int itemsize, char *dense, char *data,
               int64_t count, int outer, shuffles *kept) PC_SYMBOL(move_tile);
