// The extreme of a rectangle, by the driver in filters/bands.cl.
#include "filters/unrolling.cl"
#include "rank/keys.cl"

INLINE PIXEL encoded(PIXEL pixel) { return key_of(pixel); }

// Each of size + 1 neighbouring windows is a part before one seam and a part after it. Those parts
// grow from the seam outwards, so a window costs three comparisons whatever its size.
INLINE void fold_run(const KEY *line, const int size, const KEY *taps, bool of_pixels, KEY *folds) {
  UNROLL_WHOLE
  for (int seam = size; seam < RUN + size; seam += size + 1) {
    KEY before = line[seam - 1], after;
    UNROLL_WHOLE
    for (int k = 1; k <= size; k++) {
      before = winning_key(before, line[seam - k]);
      if (seam - k < RUN)
        folds[seam - k] = before;
    }
    UNROLL_WHOLE
    for (int k = 0; k < size; k++) {
      const int window = seam + k + 1 - size;
      if (window < RUN) {
        after = k ? winning_key(after, line[seam + k]) : line[seam];
        folds[window] = window < seam ? winning_key(folds[window], after) : after;
      }
    }
  }
}

INLINE OUT result_of(KEY key) { return pixel_of(key); }

#include "filters/bands.cl"
