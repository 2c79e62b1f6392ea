// The median of a square, from padded keys. An item makes `each` elements of a column.
#include "rank/keys.cl"

#define SQUARES                                                                                    \
  TENSOR2(keys), TENSOR2(out), long rows, long columns, int channels, int side, int each
#define KEY_AT(row, column) ROW(PIXEL, keys, row)[x + (long)(column) * channels]

#if SIDE
#define AREA (SIDE * SIDE)
#define HELD (AREA / 2 + 2)

INLINE void sort_two(KEY *low, KEY *high) {
  const KEY least = min(*low, *high);
  *high = max(*low, *high);
  *low = least;
}

// For a small SIDE. Neither the least nor the greatest of HELD keys can be the median, so both make
// way for one more key, until three are left.
kernel void median_by_network(SQUARES) {
  const long x = get_global_id(0), top = get_global_id(1) * each;
  for (long y = top; y < min(top + each, rows) && x < columns; y++) {
    KEY held[HELD];
    UNROLLED_FOR (int k = 0; k < HELD - 1; k++)
      held[k] = KEY_AT(y + k / SIDE, k % SIDE);
    UNROLLED_FOR (int first = 0; first < HELD - 2; first++) {
      const int next = HELD - 1 + first, count = HELD - first;
      held[HELD - 1] = KEY_AT(y + next / SIDE, next % SIDE);
      UNROLLED_FOR (int k = 0; k < HELD / 2; k++)
        if (k < count / 2)
          sort_two(held + first + k, held + HELD - 1 - k);
      UNROLLED_FOR (int k = 1; k <= HELD / 2; k++)
        if (k < (count + 1) / 2) {
          sort_two(held + first, held + first + k);
          sort_two(held + HELD - 1 - k, held + HELD - 1);
        }
    }
    ROW(PIXEL, out, y)[x] = pixel_of(held[HELD - 2]);
  }
}

#elif PIXEL_SIZE == 1
// The item's histogram moves down with its square, and the median moves from where it was.
kernel void median_by_histogram(SQUARES) {
  const long x = get_global_id(0), top = get_global_id(1) * each;
  if (x >= columns || top >= rows)
    return;
  int counts[256], median = 0, below = 0;
  for (int key = 0; key < 256; key++)
    counts[key] = 0;
  for (long y = top - side + 1; y < min(top + each, rows); y++) {
    for (int k = 0; k < side; k++) {
      const int key = KEY_AT(y + side - 1, k);
      counts[key]++, below += key < median;
    }
    if (y < top)
      continue;
    while (below > side * side / 2)
      below -= counts[--median];
    while (below + counts[median] <= side * side / 2)
      below += counts[median++];
    ROW(PIXEL, out, y)[x] = median;
    for (int k = 0; k < side; k++) {
      const int key = KEY_AT(y, k);
      counts[key]--, below -= key < median;
    }
  }
}

#else
// Each pass halves the range that holds the median, and draws its new end in to the nearest key.
kernel void median_by_bisection(SQUARES) {
  const long x = get_global_id(0), top = get_global_id(1) * each;
  for (long y = top; y < min(top + each, rows) && x < columns; y++) {
    KEY low = KEY_MAX, high = KEY_MIN;
    for (int row = 0; row < side; row++)
      for (int k = 0; k < side; k++) {
        const KEY key = KEY_AT(y + row, k);
        low = min(low, key), high = max(high, key);
      }
    while (low < high) {
      const KEY middle = (low & high) + ((low ^ high) >> 1);
      KEY under = low, over = high;
      int count = 0;
      for (int row = 0; row < side; row++)
        for (int k = 0; k < side; k++) {
          const KEY key = KEY_AT(y + row, k);
          count += key <= middle;
          under = key <= middle ? max(under, key) : under;
          over = key <= middle ? over : min(over, key);
        }
      if (count > side * side / 2)
        high = under;
      else
        low = over;
    }
    ROW(PIXEL, out, y)[x] = pixel_of(low);
  }
}
#endif
