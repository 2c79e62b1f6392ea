// The statistics driver. Each row is cut into packs of PIXELS, and each group surveys a part: the
// same number of packs, consecutive in raster order. So only the shape decides who reads what.
#include "clipped.cl"
#include "statistics/groups.cl"
#include "statistics/values.cl"

#define PIXELS (16 / T_SIZE)
#define LANES (PIXELS * CHANNELS)
#define IMAGE TENSOR2(src), long width, long height, long part_packs

typedef struct {
  long index, row, column; // of a pack; the column counts packs
  long stop, row_packs, rows_ahead, columns_ahead;
} cursor;

// At this work-item's first pack, after the group has skipped some.
INLINE cursor open_part(long width, long height, long part_packs, long skipped) {
  const long row_packs = (width + PIXELS - 1) / PIXELS, start = get_group_id(0) * part_packs;
  const long index = start + skipped + get_local_id(0);
  const long stop = min(start + part_packs, row_packs * height);
  return (cursor){index,     index / row_packs, index % row_packs, stop,
                  row_packs, ITEMS / row_packs, ITEMS % row_packs};
}

INLINE void advance(cursor *at) {
  at->index += ITEMS, at->row += at->rows_ahead, at->column += at->columns_ahead;
  if (at->column >= at->row_packs)
    at->row++, at->column -= at->row_packs;
}

#define FOR_EACH_PACK(at)                                                                          \
  for (cursor at = open_part(width, height, part_packs, 0); at.index < at.stop; advance(&at))

// Declares `pack`, and how many `pixels` it has. Its other lanes are 0.
#define READ_PACK(at)                                                                              \
  PACK(T, LANES) pack;                                                                             \
  load_clipped(pack.words, ROW(uchar, src, at.row), at.column * 16 * CHANNELS,                     \
               width * CHANNELS * T_SIZE, 16 * CHANNELS);                                          \
  const int pixels = min(width - at.column * PIXELS, (long)PIXELS)
