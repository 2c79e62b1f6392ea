// Correlation with any number of taps, of any magnitude.
#include "filters/image.cl"
#include "filters/sums.cl"
#include "filters/wide.cl"

// Taps for float pixels are multiplied by `gain`, a power of two.
#define TAP_AT(k, i) ((SUM) * AT2(TAP, taps, k, i) * (PIXEL_FLOAT ? gain : 1))

// 0 times an infinity would be NaN. Sums that may be repaired leave that to their repair.
#define REPAIRS (MAY_BE_REPAIRED && SUM_SIZE == PIXEL_SIZE)
#define COUNTS(tap) (!PIXEL_FLOAT || REPAIRS || (tap) != 0)

// An item makes ROWS elements of a column at a time. With `only_wide`, it leaves the taps that
// floats can sum to correlation.cl.
kernel void correlate(IMAGE(src), TENSOR2(out), TENSOR2(taps), int height, int width, int channels,
                      SUM divisor, SUM gain, int only_wide, WINDOW) {
  const long x = left + get_global_id(0), first = x - width / 2 * channels;
  if (x >= right)
    return;
  if (IS_EXACT && only_wide) {
    float magnitudes = 0;
    for (int i = 0; i < height; i++)
      for (int k = 0; k < width; k++)
        magnitudes += fabs((float)*AT2(TAP, taps, k, i));
    if (fits_floats(magnitudes))
      return;
  }
  const image src = IMAGE_OF(src);
  for (long y = top + get_global_id(1) * ROWS; y < bottom; y += get_global_size(1) * ROWS) {
    long rows[ROWS];
    SUM sums[ROWS];
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      sums[r] = 0;
    for (int i = 0; i < height; i++) {
      bool is_inside = first >= 0 && first + (width - 1) * channels < src.width * channels;
      UNROLLED_FOR (int r = 0; r < ROWS; r++) {
        rows[r] = source_row(src, y + r + i - height / 2);
        is_inside &= rows[r] >= 0;
      }
      int k = 0;
      for (; is_inside && k < width; k++)
        if (COUNTS(TAP_AT(k, i)))
          UNROLLED_FOR (int r = 0; r < ROWS; r++)
            sums[r] = with_product(sums[r], value_of((row_of(src, rows[r]) + first)[k * channels]),
                                   TAP_AT(k, i));
      for (; k < width; k++) {
        if (!COUNTS(TAP_AT(k, i)))
          continue;
        const long column = source_column(src, first + k * channels, channels);
        UNROLLED_FOR (int r = 0; r < ROWS; r++)
          sums[r] = with_product(sums[r], value_of(element_of(src, rows[r], column)), TAP_AT(k, i));
      }
    }
    real spoilt = 0; // NaN once a result is not finite
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      if (y + r < bottom) {
        const OUT result = ROW(OUT, out, y + r)[x] = divided(sums[r], divisor);
        spoilt = fma((real)result, (real)0, spoilt);
      }
#if REPAIRS
    ROLLED_FOR (long row = y; spoilt != 0 && row < min(y + ROWS, bottom); row++) {
      if (isfinite(ROW(OUT, out, row)[x]))
        continue;
      wide_sum sum = {{0}};
      for (int i = 0; i < height && !isnan(sum.special); i++)
        for (int k = 0; k < width; k++)
          add_wide(&sum,
                   element_of(src, source_row(src, row + i - height / 2),
                              source_column(src, first + k * channels, channels)),
                   TAP_AT(k, i));
      ROW(OUT, out, row)[x] = wide_quotient(&sum, divisor, height * width);
    }
#endif
  }
}
