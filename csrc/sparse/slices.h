// The layout of spmv: blocks of neighbouring rows, each a list of records in a stream of int32
// words, with their values in a second stream. A record starts with a header of kind, row and
// count.
//
// DIAGONALS: 8 neighbouring rows that share `count` diagonals, so x is read as whole vectors. The
//   words are each diagonal's first column, and then a byte for each that says which rows have it.
//   The others have the value 0.
// GATHERED: `count` entries of each of any 8 rows. The words are the rows, a byte each, and then
//   the columns, side by side as the values are. Rows are sorted by length, so that little is left
//   over.
// REST: `count` more entries of one row.
#pragma once

#include "kernel.h"

enum { SLICE = 8, BLOCK_ROWS = 256, LONGEST_RECORD = (1 << 21) - 1 };

typedef enum { DIAGONALS, GATHERED, REST } record_kind;

// Where a block starts. One more marks the end of the last.
typedef struct {
  int64_t word, value, row;
} block_start;

PC_INLINE int32_t header_of(record_kind kind, int row, int64_t count) {
  return count << 10 | row << 2 | kind;
}
PC_INLINE record_kind kind_in(int32_t header) { return header & 3; }
PC_INLINE int row_in(int32_t header) { return header >> 2 & 255; }
PC_INLINE int64_t count_in(int32_t header) { return header >> 10; }
