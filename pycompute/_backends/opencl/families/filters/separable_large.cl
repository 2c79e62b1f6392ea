// Separable filters of any size, in two passes through an image of the rows' folds. The taps are as
// in separable.cl. An item makes ROWS elements of a column, which share its index arithmetic.
#include "filters/folds.cl"
#include "filters/image.cl"
#include "filters/wide.cl"

#define TAP_AT(k) (FOLD < MEAN ? (VALUE)START(TAP, taps)[k] : 0)

#define ELEMENT(row, column) value_of(element_of(src, row, column))

// Each pass over floats leaves a mean, which fits where a sum might not.
#define WEIGHT_AT(k) (FOLD == MEAN ? 1 : TAP_AT(k))
#define DIVISOR(side) (FOLD == MEAN ? (side) : 1)

// Row 0 of `folds` is for the first row of the first window, which may be in the border.
kernel void fold_rows(IMAGE(src), TENSOR2(folds), TENSOR1(taps), int height, int width,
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
    sums[r] = weighed(ELEMENT(rows[r], x), TAP_AT(first_tap), true);
  }
  int k = 1;
  for (; is_inside && k <= (width - 1) / 2; k++)
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      global const PIXEL *centre = row_of(src, rows[r]) + x;
      sums[r] = with_pair(sums[r], value_of(centre[-k * channels]), value_of(centre[k * channels]),
                          TAP_AT(first_tap + k), true);
    }
  for (; k <= reach; k++) {
    const long before = source_column(src, x - k * channels, channels);
    const long after = source_column(src, x + k * channels, channels);
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      sums[r] = with_pair(sums[r], ELEMENT(rows[r], before),
                          2 * k < width ? ELEMENT(rows[r], after) : 0, TAP_AT(first_tap + k), true);
  }
#if MAY_BE_REPAIRED
  VALUE spoilt = 0; // NaN once a sum is not finite
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    ROW(KEPT, folds, y + r)[x - left] = sums[r] / DIVISOR(width);
    spoilt = fma(sums[r], (VALUE)0, spoilt);
  }
  ROLLED_FOR (int r = 0; spoilt != 0 && r < ROWS; r++) {
    global VALUE *mean = ROW(KEPT, folds, y + r) + x - left;
    if (isfinite(*mean))
      continue;
    const long row = source_row(src, top - height / 2 + y + r);
    wide_sum sum = {{0}};
    for (k = -reach; k < width - reach && !isnan(sum.special); k++)
      add_wide(&sum, element_of(src, row, source_column(src, x + k * channels, channels)),
               WEIGHT_AT(first_tap + abs(k)));
    *mean = wide_quotient(&sum, DIVISOR(width), width);
  }
#else
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    ROW(KEPT, folds, y + r)[x - left] = PIXEL_FLOAT ? sums[r] / DIVISOR(width) : sums[r];
#endif
}

// The rows before and after slide through registers, so a step loads two values for all ROWS sums.
// `folds` has rows to spare for the sums below the window.
kernel void fold_columns(TENSOR2(folds), TENSOR2(out), TENSOR1(taps), int height, int width,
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
    UNROLLED_FOR (int r = 0; r < ROWS - 1; r++)
      after[r] = after[r + 1];
    after[ROWS - 1] = ROW(KEPT, folds, centre + ROWS - 1 + k)[x];
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      sums[r] = with_pair(sums[r], before[r], FOLD != MEAN || 2 * k < height ? after[r] : 0,
                          TAP_AT(k), false);
  }
  real spoilt = 0;
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    if (top + y + r < bottom) {
      ROW(OUT, out, top + y + r)[left + x] = finished(sums[r], height, PIXEL_FLOAT ? 1 : width);
      spoilt = fma((real)sums[r], (real)0, spoilt);
    }
#if MAY_BE_REPAIRED
  ROLLED_FOR (int r = 0; spoilt != 0 && r < ROWS && top + y + r < bottom; r++) {
    global VALUE *mean = ROW(OUT, out, top + y + r) + left + x;
    if (isfinite(*mean))
      continue;
    wide_sum sum = {{0}};
    for (int k = -(height / 2); k <= (height - 1) / 2 && !isnan(sum.special); k++)
      add_wide(&sum, ROW(KEPT, folds, centre + r + k)[x], WEIGHT_AT(abs(k)));
    *mean = wide_quotient(&sum, DIVISOR(height), height);
  }
#endif
}
