// The extreme of a small rectangle, by the stencil driver.
#include "rank/keys.cl"

typedef KEY partial;

INLINE PIXEL encoded(PIXEL pixel) { return key_of(pixel); }

// From the centre outwards. An even size takes a value twice.
INLINE KEY fold(const KEY *line, const int size) {
  const int centre = size / 2;
  KEY best = line[centre];
  UNROLLED_FOR (int k = 1; k <= centre; k++)
    best = winning_key(best, winning_key(line[centre - k], line[min(centre + k, size - 1)]));
  return best;
}

INLINE partial across(const VALUE *values, partial above, const VALUE *taps) {
  return fold(values, WIDTH);
}

INLINE void down(const partial *rows, const VALUE *taps, float2 by, OUT *out) {
  *out = pixel_of(fold(rows, HEIGHT));
}

INLINE bool declines(const VALUE *taps) { return false; }

#include "filters/stencil.cl"
