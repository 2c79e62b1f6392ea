// Small separable filters. The taps are those down and then those across, from the centre outwards.
#include "filters/line.cl"

typedef VALUE partial;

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
