// A sum of products of floats that cannot overflow, for results that came out infinite or NaN. It
// keeps what rounding loses, so that large pixels cancel, and needs no wider type.

// float16 pixels are summed in float32, far from its ends.
#define MAY_BE_REPAIRED (PIXEL_FLOAT && PIXEL_SIZE >= 4)

// WIDE_GAIN divides each factor, so that 2^20 products of any floats fit.
#if PIXEL_SIZE == 8
typedef double real;
#define WIDE_GAIN 0x1p523

// As in range.cl.
INLINE double scaled_back(double sum, double gain, int terms) {
  const double largest = DBL_MAX / gain;
  const bool fits = fabs(sum) <= largest * (1 + terms * DBL_EPSILON);
  return (fits ? clamp(sum, -largest, largest) : sum) * gain;
}
#else
#include "range.cl"
typedef float real;
#define WIDE_GAIN 0x1p75f
#endif

typedef struct {
  real value, lost;
} compensated;

typedef struct {
  compensated plain, scaled;
  real special; // the sum of the products that have an infinite or NaN factor
} wide_sum;

INLINE void add_compensated(compensated *sum, real a, real b) {
  const real product = a * b, next = sum->value + product, taken = next - sum->value;
  sum->lost += (sum->value - (next - taken)) + (product - taken) + fma(a, b, -product);
  sum->value = next;
}

// A pixel under a tap of 0 does not count.
INLINE void add_wide(wide_sum *sum, real pixel, real tap) {
  if (isfinite(pixel) && isfinite(tap)) {
    add_compensated(&sum->plain, pixel, tap);
    add_compensated(&sum->scaled, pixel * (1 / WIDE_GAIN), tap * (1 / WIDE_GAIN));
  } else if (tap != 0) {
    sum->special += pixel * tap;
  }
}

// The divisor's magnitude is at least 1.
INLINE real wide_quotient(const wide_sum *sum, real divisor, int terms) {
  const real plain = sum->plain.value + sum->plain.lost;
  if (sum->special != 0 || isfinite(plain))
    return (sum->special != 0 ? sum->special : plain) / divisor;
  return scaled_back((sum->scaled.value + sum->scaled.lost) / divisor * WIDE_GAIN, WIDE_GAIN,
                     terms);
}
