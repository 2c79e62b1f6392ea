// The extreme of a rectangle of any size, in two passes through an image of the rows' extremes.
// An item makes ROWS elements of a column. Columns count elements, and `src` starts at the first
// row that the window needs.
#include "rank/keys.cl"

// The rectangle has `before` and `after` pixels beside its anchor.
kernel void fold_rows(TENSOR2(src), TENSOR2(folds), long height, long length, long left, long right,
                      int before, int after, int channels) {
  const long x = left + get_global_id(0), y = get_global_id(1) * ROWS;
  if (x >= right || y >= height)
    return;
  const long first = x - (long)before * channels, last = x + (long)after * channels;
  const long start = first < 0 ? x % channels : first;
  const int count = (uint)(min(last, length - 1) - start) / channels + 1;
  global const PIXEL *rows[ROWS];
  KEY best[ROWS];
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    rows[r] = ROW(PIXEL, src, min(y + r, height - 1)) + start;
    best[r] = LOSING_KEY;
  }
#pragma unroll 4
  for (int k = 0; k < count; k++)
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      best[r] = winning_key(best[r], key_of(rows[r][(long)k * channels]));
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    if (y + r < height)
      ROW(PIXEL, folds, y + r)[x - left] = best[r];
}

#define FOLD_AT(y) ROW(PIXEL, folds, clamp(y, 0L, last_fold))[x]

// `out` is the window, whose first rectangle starts at row `top` of `folds`. That may be negative.
// The rectangles of an item share all but their first and last few rows.
kernel void fold_columns(TENSOR2(folds), TENSOR2(out), long rows, long columns, long last_fold,
                         long top, int height) {
  const long x = get_global_id(0), y = get_global_id(1) * ROWS;
  if (x >= columns || y >= rows)
    return;
  top += y;
  KEY best[ROWS];
  if (height < ROWS) {
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      best[r] = LOSING_KEY;
    for (int k = 0; k < height; k++)
      UNROLLED_FOR (int r = 0; r < ROWS; r++)
        best[r] = winning_key(best[r], FOLD_AT(top + r + k));
  } else {
    const long first = clamp(top + ROWS - 1, 0L, last_fold);
    const int count = clamp(top + height - 1, 0L, last_fold) - first + 1;
    KEY suffix = LOSING_KEY, prefix = LOSING_KEY;
#pragma unroll 4
    for (int k = 0; k < count; k++)
      suffix = winning_key(suffix, ROW(PIXEL, folds, first + k)[x]);
    best[ROWS - 1] = suffix;
    UNROLLED_FOR (int r = ROWS - 2; r >= 0; r--)
      best[r] = winning_key(best[r + 1], FOLD_AT(top + r));
    UNROLLED_FOR (int r = 1; r < ROWS; r++) {
      prefix = winning_key(prefix, FOLD_AT(top + height - 1 + r));
      best[r] = winning_key(best[r], prefix);
    }
  }
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    if (y + r < rows)
      ROW(PIXEL, out, y + r)[x] = pixel_of(best[r]);
}
