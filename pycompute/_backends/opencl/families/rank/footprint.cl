// The extreme under any footprint, from padded keys. An item makes ROWS elements of a column, and
// slides their keys through registers down each column of the footprint. `keys` has rows to spare
// for the results below the window.
#include "rank/keys.cl"

// MASK is an unsigned type. A float's sign is shifted out, since -0 is 0 too.
#define IS_SET(x, y) ((MASK)(*AT2(MASK, footprint, x, y) << sign_bits) != 0)

kernel void fold_footprint(TENSOR2(keys), TENSOR2(out), long rows, long columns, int channels,
                           TENSOR2(footprint), int height, int width, int sign_bits) {
  const long x = get_global_id(0), y = get_global_id(1) * ROWS;
  if (x >= columns || y >= rows)
    return;
  KEY best[ROWS], under[ROWS];
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    best[r] = LOSING_KEY;
  for (int column = 0; column < width; column++) {
    const long own = x + (long)column * channels;
    UNROLLED_FOR (int r = 1; r < ROWS; r++)
      under[r] = ROW(PIXEL, keys, y + r - 1)[own];
#pragma unroll 8
    for (int row = 0; row < height; row++) {
      UNROLLED_FOR (int r = 0; r < ROWS - 1; r++)
        under[r] = under[r + 1];
      under[ROWS - 1] = ROW(PIXEL, keys, y + row + ROWS - 1)[own];
      if (IS_SET(column, row))
        UNROLLED_FOR (int r = 0; r < ROWS; r++)
          best[r] = winning_key(best[r], under[r]);
    }
  }
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    if (y + r < rows)
      ROW(PIXEL, out, y + r)[x] = pixel_of(best[r]);
}
