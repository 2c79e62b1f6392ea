// Symmetric separable filters, each as a FOLD along a line from its centre outwards. Rows are
// folded first, as on the CPU, since bytes are rounded on the way.
#define BINOMIAL 0 // whole taps, on bytes
#define Q15 1      // taps with 15 fraction bits, on bytes with 6
#define WEIGHTED 2 // float taps
#define MEAN 3
#define MINIMUM 4
#define MAXIMUM 5

// The extremes of floats are those of integer keys, among which NaN wins. Their PIXEL is int.
#define HAS_KEYS (PIXEL_SIZE == 4 && FOLD >= MINIMUM)

// Its own inverse.
INLINE int sortable(int bits) { return bits ^ (bits >> 31 & INT_MAX); }

INLINE PIXEL encoded(PIXEL pixel) {
#if HAS_KEYS
  return isnan(as_float(pixel)) ? (FOLD == MINIMUM ? INT_MIN : INT_MAX) : sortable(pixel);
#else
  return pixel;
#endif
}

// `of_pixels` says that the value is not yet a row's fold.
INLINE VALUE weighed(VALUE value, VALUE tap, bool of_pixels) {
#if FOLD == Q15
  return (value * (of_pixels ? tap * 64 : tap) + (1 << 14)) >> 15;
#else
  return FOLD >= MEAN ? value : value * tap;
#endif
}

INLINE VALUE with_pair(VALUE sum, VALUE before, VALUE after, VALUE tap, bool of_pixels) {
#if FOLD == MINIMUM
  return min(sum, min(before, after));
#elif FOLD == MAXIMUM
  return max(sum, max(before, after));
#elif FOLD == WEIGHTED && PIXEL_FLOAT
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
#elif FOLD == WEIGHTED && !OUT_FLOAT
  return min(convert_int_rte(sum), 255);
#elif FOLD == MEAN && OUT_FLOAT
  return sum / (height * width);
#elif FOLD == MEAN
  return (uint)(sum + height * width / 2) / (uint)(height * width);
#elif HAS_KEYS
  return sortable(sum);
#else
  return sum;
#endif
}
