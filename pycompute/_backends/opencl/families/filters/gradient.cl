// Both derivatives at once: each is a difference along one axis, smoothed along the other.
// SMOOTHk and DIFFERk are the taps at a distance of k from the centre.

typedef struct {
  VALUE difference, sum;
} partial;

INLINE VALUE smooth(const VALUE *line) {
  const int centre = WIDTH / 2, taps[] = {SMOOTH0, SMOOTH1, SMOOTH2, SMOOTH3};
  VALUE sum = line[centre] * taps[0];
  UNROLLED_FOR (int k = 1; k <= centre; k++)
    if (taps[k])
      sum += (line[centre + k] + line[centre - k]) * taps[k];
  return sum;
}

INLINE VALUE differ(const VALUE *line) {
  const int centre = WIDTH / 2, taps[] = {DIFFER0, DIFFER1, DIFFER2, DIFFER3};
  VALUE sum = (line[centre + 1] - line[centre - 1]) * taps[1];
  UNROLLED_FOR (int k = 2; k <= centre; k++)
    sum += (line[centre + k] - line[centre - k]) * taps[k];
  return sum;
}

// The element-wise READERs that may be merged in. The only tap is a threshold's level.
INLINE int magnitude_l1(int x, int y, int level) { return abs(x) + abs(y); }
INLINE int threshold_sum(int x, int y, int level) {
  return magnitude_l1(x, y, 0) > level ? 255 : 0;
}
INLINE int threshold_square(int x, int y, int level) { return x * x + y * y > level ? 255 : 0; }

// The root rounds above r once the square exceeds r^2 + r.
INLINE int magnitude_l2(int x, int y, int level) {
  const int square = x * x + y * y, root = sqrt((float)square);
  return root + (square - root * root > root);
}

INLINE PIXEL encoded(PIXEL pixel) { return pixel; }

INLINE partial across(const VALUE *values, partial above, const VALUE *taps) {
  const partial row = {differ(values), smooth(values)};
  return row;
}

INLINE void down(const partial *rows, const VALUE *taps, float2 by, OUT *out) {
  VALUE differences[HEIGHT], sums[HEIGHT];
  UNROLLED_FOR (int k = 0; k < HEIGHT; k++)
    differences[k] = rows[k].difference, sums[k] = rows[k].sum;
#ifdef READER
  out[0] = READER(smooth(differences), differ(sums), taps[0]);
#else
  out[0] = smooth(differences);
  out[1] = differ(sums);
#endif
}

#define DIVISOR(given) 1

INLINE VALUE tap_of(int output, int i, int k, local const VALUE *taps) {
  const int along = (output ? i : k) - WIDTH / 2, aside = abs((output ? k : i) - WIDTH / 2);
  const int distance = abs(along);
  const int smoothing = aside == 0   ? SMOOTH0
                        : aside == 1 ? SMOOTH1
                        : aside == 2 ? SMOOTH2
                                     : SMOOTH3;
  const int difference = distance == 0   ? DIFFER0
                         : distance == 1 ? DIFFER1
                         : distance == 2 ? DIFFER2
                                         : DIFFER3;
  return smoothing * (along < 0 ? -difference : difference);
}

INLINE bool declines(const VALUE *taps) { return false; }

#include "filters/stencil.cl"
