// The layout of spsv: chunks of rows, in an order that lets threads take them side by side.
//
// Inside a chunk, rows are sorted by level, so that neighbours do not wait for each other. Each
// record has one row, or a group of independent rows of one length that fills GROUP_BYTES. Its
// words are that length (inverted for one row), the rows, and their columns side by side. Its
// values are the entries likewise, and then the diagonals: reals as they are, and complex ones
// inverted.
#pragma once

#include "kernel.h"

enum { GROUP_BYTES = 32 };

// Where a chunk starts. One more marks the end of the last.
typedef struct {
  int64_t word, value;
  int64_t needs; // so many of the first chunks must be done before it
} chunk_start;
