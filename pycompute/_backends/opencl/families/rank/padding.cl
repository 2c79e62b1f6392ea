// The keys of a window and its halo, so that the kernels that read them need no border. Columns
// count elements. Outside the image are losing keys, or with REPLICATES the nearest pixels'.
#include "rank/keys.cl"

#define OUTSIDE (HOLDS_BOOLS ? !GREATEST : LOSING_KEY)

// `keys` starts at (top, left) of `src`, which may be outside it. An item makes ROWS of a column.
kernel void pad_keys(TENSOR2(src), TENSOR2(keys), long height, long length, long rows, long columns,
                     long top, long left, int channels) {
  const long x = get_global_id(0), y = get_global_id(1) * ROWS;
  if (x >= columns)
    return;
  long column = left + x;
  const bool is_beside = column < 0 || column >= length;
  if (is_beside)
    column = column < 0 ? channels - 1 - (-1 - column) % channels
                        : length - channels + column % channels;
  PIXEL held[ROWS];
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    held[r] = ROW(PIXEL, src, clamp(top + min(y + r, rows - 1), 0L, height - 1))[column];
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    const bool is_outside = is_beside || (ulong)(top + y + r) >= (ulong)height;
    if (y + r < rows)
      ROW(PIXEL, keys, y + r)[x] = is_outside && !REPLICATES ? OUTSIDE : key_of(held[r]);
  }
}
