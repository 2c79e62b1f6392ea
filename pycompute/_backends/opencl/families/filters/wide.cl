// A sum of products of floats that cannot overflow, for results that came out infinite or NaN. It
// keeps what rounding loses, so that large pixels cancel, and needs no float64.
#include "range.cl"

#define WIDE_GAIN 0x1p75f // of each factor, so that 2^20 products of any floats fit

typedef struct {
  float value, lost;
} compensated;

typedef struct {
  compensated plain, scaled;
  float special; // the sum of the products that have an infinite or NaN factor
} wide_sum;

INLINE void add_compensated(compensated *sum, float a, float b) {
  const float product = a * b, next = sum->value + product, taken = next - sum->value;
  sum->lost += (sum->value - (next - taken)) + (product - taken) + fma(a, b, -product);
  sum->value = next;
}

// A pixel under a tap of 0 does not count.
INLINE void add_wide(wide_sum *sum, float pixel, float tap) {
  if (isfinite(pixel) && isfinite(tap)) {
    add_compensated(&sum->plain, pixel, tap);
    add_compensated(&sum->scaled, pixel * (1 / WIDE_GAIN), tap * (1 / WIDE_GAIN));
  } else if (tap != 0) {
    sum->special += pixel * tap;
  }
}

// The divisor's magnitude is at least 1.
INLINE float wide_quotient(const wide_sum *sum, float divisor, int terms) {
  const float plain = sum->plain.value + sum->plain.lost;
  if (sum->special != 0 || isfinite(plain))
    return (sum->special != 0 ? sum->special : plain) / divisor;
  return scaled_back((sum->scaled.value + sum->scaled.lost) / divisor * WIDE_GAIN, WIDE_GAIN,
                     terms);
}
