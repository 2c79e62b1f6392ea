// Correlation with a small rectangle of taps, in floats.
#include "filters/sums.cl"

typedef struct {
  float values[WIDTH];
} partial;

INLINE PIXEL encoded(PIXEL pixel) { return pixel; }

INLINE partial across(const float *values, const float *taps) {
  partial row;
  UNROLLED_FOR (int k = 0; k < WIDTH; k++)
    row.values[k] = values[k];
  return row;
}

// `by` is the divisor and its reciprocal.
INLINE void down(const partial *rows, const float *taps, float2 by, OUT *out) {
  float sum = 0;
  UNROLLED_FOR (int k = 0; k < TAPS; k++)
    sum = with_product(sum, rows[k / WIDTH].values[k % WIDTH], taps[k]);
  if (IS_EXACT && DIVIDES && !OUT_FLOAT) {
    // For whole numbers below 2^22, one correction puts it on the right side of every half.
    const float estimate = sum * by.y;
    *out = narrowed(fma(fma(-estimate, by.x, sum), by.y, estimate));
  } else {
    *out = divided(sum, by.x);
  }
}

INLINE bool declines(const float *taps) {
  float magnitudes = 0;
  UNROLLED_FOR (int k = 0; k < TAPS; k++)
    magnitudes += fabs(taps[k]);
  return MAY_OVERFLOW && !fits_floats(magnitudes);
}

#include "filters/stencil.cl"
