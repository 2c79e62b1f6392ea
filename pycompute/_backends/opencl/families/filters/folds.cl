// Symmetric separable filters, each as a FOLD along a line from its centre outwards. Rows are
// folded first, as on the CPU, since integers are rounded on the way.
#define BINOMIAL 0 // whole taps, on integers
#define Q15 1      // taps with 15 fraction bits, on bytes with 6
#define WEIGHTED 2 // float taps
#define MEAN 3

#include "filters/halves.cl"

INLINE PIXEL encoded(PIXEL pixel) { return pixel; }

// `of_pixels` says that the value is not yet a row's fold.
INLINE VALUE weighed(VALUE value, VALUE tap, bool of_pixels) {
#if FOLD == Q15
  return (value * (of_pixels ? tap * 64 : tap) + (1 << 14)) >> 15;
#else
  return FOLD == MEAN ? value : value * tap;
#endif
}

INLINE VALUE with_pair(VALUE sum, VALUE before, VALUE after, VALUE tap, bool of_pixels) {
#if FOLD == WEIGHTED && PIXEL_FLOAT
  return fma(before + after, tap, sum);
#else
  return sum + weighed(before + after, tap, of_pixels);
#endif
}

INLINE OUT finished(VALUE sum, int height, int width) {
#if FOLD == BINOMIAL
  return (sum + (1 << (height + width - 3))) >> (height + width - 2);
#elif FOLD == Q15
  return min((sum + 32) >> 6, 255);
#elif OUT_FLOAT
  return float_result(FOLD == MEAN ? sum / (height * width) : sum);
#elif FOLD == WEIGHTED && OUT_SIZE == 1
  return min(convert_int_rte(sum), 255);
#elif FOLD == WEIGHTED
  return CONVERT(OUT, _sat)(floor(sum + 0.5f));
#elif OUT_SIZE == 1
  return (uint)(sum + height * width / 2) / (uint)(height * width);
#else
  const VALUE area = height * width, lift = 32768; // so that the quotient is rounded down
  return (sum + area / 2 + lift * area) / area - lift;
#endif
}
