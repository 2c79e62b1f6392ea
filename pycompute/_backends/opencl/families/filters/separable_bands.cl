// Separable filters by the driver in bands.cl. The taps are as in separable.cl.
#include "filters/line.cl"
#include "filters/unrolling.cl"
#include "filters/wide.cl"

#define TAP_AT(k) (TAPS ? taps[(of_pixels ? HEIGHT / 2 + 1 : 0) + (k)] : 1)

// Neighbouring windows have most of their fours in common, which the compiler adds only once.
INLINE float mean_of(const float *line, const int size) {
  float sum = -0.0f;
  UNROLLED_FOR (int k = 0; k + 4 <= size; k += 4)
    sum += (line[k] + line[k + 1]) + (line[k + 2] + line[k + 3]);
  UNROLLED_FOR (int k = size / 4 * 4; k < size; k++)
    sum += line[k];
  // One correction does the work of a division.
  const float reciprocal = 1.0f / size, rough = sum * reciprocal;
  return fma(-fma(rough, (float)size, -sum), reciprocal, rough);
}

INLINE void fold_run(const VALUE *line, const int size, const VALUE *taps, bool of_pixels,
                     VALUE *folds) {
  UNROLL_WHOLE
  for (int k = 0; k < RUN; k++) {
#if FOLD == MEAN && PIXEL_FLOAT
    folds[k] = mean_of(line + k, size);
#else
    if (FOLD == MEAN && k)
      folds[k] = folds[k - 1] + line[k + size - 1] - line[k - 1];
    else
      folds[k] = fold(line + k, size, taps, of_pixels ? HEIGHT / 2 + 1 : 0, of_pixels);
#endif
  }
}

INLINE OUT result_of(VALUE sum) { return PIXEL_FLOAT ? sum : finished(sum, HEIGHT, WIDTH); }

#if PIXEL_FLOAT
INLINE float careful_fold(const float *line, const int size, const float *taps, bool of_pixels) {
  wide_sum sum = {{0}};
  ROLLED_FOR (int k = 0; k < size && !isnan(sum.special); k++)
    add_wide(&sum, line[k], TAP_AT(abs(k - size / 2)));
  return wide_quotient(&sum, FOLD == MEAN ? size : 1, size);
}
#endif

#include "filters/bands.cl"
