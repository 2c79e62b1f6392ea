// The fold of a line in registers. Its taps start at `first` of the TAPS that there are.
#include "filters/folds.cl"

// Only means have even sizes.
INLINE VALUE fold(const VALUE *line, const int size, const VALUE *taps, int first, bool of_pixels) {
  const int centre = size / 2;
  VALUE sum = weighed(line[centre], TAPS ? taps[first] : 0, of_pixels);
  UNROLLED_FOR (int k = 1; k <= centre; k++)
    sum = with_pair(sum, line[centre - k], centre + k < size ? line[min(centre + k, size - 1)] : 0,
                    TAPS ? taps[first + k] : 0, of_pixels);
  return sum;
}
