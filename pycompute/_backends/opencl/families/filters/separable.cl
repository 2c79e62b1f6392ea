// Small separable filters. The taps are those down and then those across, from the centre outwards.
#include "filters/folds.cl"

typedef VALUE partial;

// Only means have even sizes.
INLINE VALUE fold(const VALUE *line, const int size, const VALUE *taps, int first, bool of_pixels) {
  const int centre = size / 2;
  VALUE sum = weighed(line[centre], TAPS ? taps[first] : 0, of_pixels);
  UNROLLED_FOR (int k = 1; k <= centre; k++)
    sum = with_pair(sum, line[centre - k], centre + k < size ? line[min(centre + k, size - 1)] : 0,
                    TAPS ? taps[first + k] : 0, of_pixels);
  return sum;
}

INLINE partial across(const VALUE *values, partial above, const VALUE *taps) {
  return fold(values, WIDTH, taps, HEIGHT / 2 + 1, true);
}

INLINE void down(const partial *rows, const VALUE *taps, float2 by, OUT *out) {
  *out = finished(fold(rows, HEIGHT, taps, 0, false), HEIGHT, WIDTH);
}

#define DIVISOR(given) (FOLD == MEAN ? HEIGHT * WIDTH : 1)

INLINE VALUE tap_of(int output, int i, int k, local const VALUE *taps) {
  return TAPS ? taps[abs(i - HEIGHT / 2)] * taps[HEIGHT / 2 + 1 + abs(k - WIDTH / 2)] : 1;
}

INLINE bool declines(const VALUE *taps) { return false; }

#include "filters/stencil.cl"
