// Correlation with a small rectangle of taps. Sums are floats, or integers if the device has dp4a
// and each tap fits a byte.
#include "filters/sums.cl"

// Sum i is of the window that has this row as its row i.
typedef struct {
  VALUE sums[HEIGHT];
} partial;

INLINE PIXEL encoded(PIXEL pixel) { return pixel; }

#if NVIDIA
// The low bytes of the first `count` values, of which there are at most four.
INLINE uint packed(const int *values, int count) {
  uint low = values[0], high = count > 2 ? values[2] : 0;
  if (count > 1)
    __asm__("prmt.b32 %0, %0, %1, 0x3240;" : "+r"(low) : "r"(values[1]));
  if (count > 3)
    __asm__("prmt.b32 %0, %0, %1, 0x3240;" : "+r"(high) : "r"(values[3]));
  __asm__("prmt.b32 %0, %0, %1, 0x5410;" : "+r"(low) : "r"(high));
  return low;
}
#endif

INLINE VALUE with_row(VALUE sum, const VALUE *values, const VALUE *taps) {
#if VALUE_FLOAT
  UNROLLED_FOR (int k = 0; k < WIDTH; k++)
    sum = with_product(sum, values[k], taps[k]);
#else
  UNROLLED_FOR (int k = 0; k + 1 < WIDTH; k += 4)
    __asm__("dp4a.u32.s32 %0, %1, %2, %0;"
            : "+r"(sum)
            : "r"(packed(values + k, WIDTH - k)), "r"(packed(taps + k, WIDTH - k)));
  if (WIDTH % 4 == 1)
    sum += values[WIDTH - 1] * taps[WIDTH - 1];
#endif
  return sum;
}

INLINE partial across(const VALUE *values, partial above, const VALUE *taps) {
  partial row;
  UNROLLED_FOR (int i = 0; i < HEIGHT; i++)
    row.sums[i] = with_row(i ? above.sums[i - 1] : 0, values, taps + i * WIDTH);
  return row;
}

// `by` is the divisor and its reciprocal.
INLINE void down(const partial *rows, const VALUE *taps, float2 by, OUT *out) {
  const float sum = rows[HEIGHT - 1].sums[HEIGHT - 1];
  if (DIVIDES && (IS_EXACT || PIXEL_FLOAT)) {
    // One correction is within an ulp, and for whole numbers below 2^22 on the right side of every
    // half. It would turn an infinity into NaN.
    const float estimate = sum * by.y, corrected = fma(fma(-estimate, by.x, sum), by.y, estimate);
    *out = narrowed(PIXEL_FLOAT && isnan(corrected) ? estimate : corrected);
  } else {
    *out = divided(sum, by.x);
  }
}

#define DIVISOR(given) (given)

INLINE VALUE tap_of(int output, int i, int k, local const VALUE *taps) {
  return taps[i * WIDTH + k];
}

INLINE bool declines(const VALUE *taps) {
  float magnitudes = 0;
  UNROLLED_FOR (int k = 0; k < TAPS; k++)
    magnitudes += fabs((float)taps[k]);
  return MAY_OVERFLOW && !fits_floats(magnitudes);
}

#include "filters/stencil.cl"
