// Separable filters of any size, in two passes through an image of the rows' folds. The taps are as
// in separable.cl. An item makes ROWS elements of a column, which share its index arithmetic.
#include "filters/folds.cl"
#include "filters/image.cl"

#define TAP_AT(k) (FOLD < MEAN ? (VALUE)START(TAP, taps)[k] : 0)

// Row 0 of `folds` is for the first row of the first window, which may be in the border.
kernel void fold_rows(IMAGE(src), TENSOR2(folds), TENSOR2(taps), int height, int width,
                      int channels, WINDOW) {
  const long x = left + get_global_id(0), y = get_global_id(1) * ROWS;
  const long count = bottom - top + height - 1;
  if (x >= right || y >= count)
    return;
  const image src = IMAGE_OF(src);
  const int reach = width / 2, first_tap = height / 2 + 1;
  bool is_inside = x >= reach * channels && x + reach * channels < src.width * channels;
  long rows[ROWS];
  VALUE sums[ROWS];
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    rows[r] = source_row(src, top - height / 2 + y + r);
    is_inside &= rows[r] >= 0;
    sums[r] = weighed(encoded(element_of(src, rows[r], x)), TAP_AT(first_tap), true);
  }
  int k = 1;
  for (; is_inside && k <= (width - 1) / 2; k++)
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      global const PIXEL *centre = row_of(src, rows[r]) + x;
      sums[r] = with_pair(sums[r], encoded(centre[-k * channels]), encoded(centre[k * channels]),
                          TAP_AT(first_tap + k), true);
    }
  for (; k <= reach; k++) {
    const long before = source_column(src, x - k * channels, channels);
    const long after = source_column(src, x + min(k, (width - 1) / 2) * channels, channels);
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      sums[r] = with_pair(sums[r], encoded(element_of(src, rows[r], before)),
                          encoded(element_of(src, rows[r], after)), TAP_AT(first_tap + k), true);
  }
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    ROW(KEPT, folds, y + r)[x - left] = sums[r];
}

// The rows before and after slide through registers, so a step loads two values for all ROWS sums.
// `folds` has rows to spare for the sums below the window.
kernel void fold_columns(TENSOR2(folds), TENSOR2(out), TENSOR2(taps), int height, int width,
                         WINDOW) {
  const long x = get_global_id(0), y = get_global_id(1) * ROWS;
  if (left + x >= right || top + y >= bottom)
    return;
  const long centre = y + height / 2;
  VALUE sums[ROWS], before[ROWS], after[ROWS];
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    before[r] = after[r] = ROW(KEPT, folds, centre + r)[x];
    sums[r] = weighed(before[r], TAP_AT(0), false);
  }
  _Pragma("unroll 4") for (int k = 1; k <= height / 2; k++) {
    UNROLLED_FOR (int r = ROWS - 1; r > 0; r--)
      before[r] = before[r - 1];
    before[0] = ROW(KEPT, folds, centre - k)[x];
    if (FOLD < MINIMUM || 2 * k < height) {
      UNROLLED_FOR (int r = 0; r < ROWS - 1; r++)
        after[r] = after[r + 1];
      after[ROWS - 1] = ROW(KEPT, folds, centre + ROWS - 1 + k)[x];
    }
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      sums[r] = with_pair(sums[r], before[r], after[r], TAP_AT(k), false);
  }
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    if (top + y + r < bottom)
      ROW(OUT, out, top + y + r)[left + x] = finished(sums[r], height, width);
}
