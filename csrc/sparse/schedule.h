// The layout of spsv: chunks of rows, in an order that lets threads take them side by side.
//
// Inside a chunk, rows are sorted by level, so that neighbours do not wait for each other. Each
// record has ONE_ROW, or a GROUP of independent rows of one length that fills GROUP_BYTES. Its
// words are its kind, that length, the rows, and their columns side by side; a STENCIL is a group
// that has only the distances from each row to its columns, which all share. The values are the
// entries side by side, and then the diagonals: reals as they are, and complex ones inverted.
#pragma once

#include "kernel.h"

enum { GROUP_BYTES = 32 };

typedef enum { ONE_ROW, GROUP, STENCIL } record_kind;

// Where a chunk starts. One more marks the end of the last.
typedef struct {
  int64_t word, value;
  int64_t needs; // so many of the first chunks must be done before it
} chunk_start;
