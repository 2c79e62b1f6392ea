// Correlation with any number of taps, of any magnitude.
#include "filters/image.cl"
#include "filters/sums.cl"

// An item makes ROWS elements of a column at a time. With `only_wide`, it leaves the taps that
// floats can sum to correlation.cl.
kernel void correlate(IMAGE(src), TENSOR2(out), TENSOR2(taps), int height, int width, int channels,
                      SUM divisor, int only_wide, WINDOW) {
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
        UNROLLED_FOR (int r = 0; r < ROWS; r++)
          sums[r] = with_product(sums[r], (row_of(src, rows[r]) + first)[k * channels],
                                 *AT2(TAP, taps, k, i));
      for (; k < width; k++) {
        const long column = source_column(src, first + k * channels, channels);
        UNROLLED_FOR (int r = 0; r < ROWS; r++)
          sums[r] = with_product(sums[r], element_of(src, rows[r], column), *AT2(TAP, taps, k, i));
      }
    }
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      if (y + r < bottom)
        ROW(OUT, out, y + r)[x] = divided(sums[r], divisor);
  }
}
