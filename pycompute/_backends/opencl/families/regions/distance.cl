// A pixel's height is its distance to the nearest zero in its own column, and its site is the
// column of the nearest zero of all. Sites never move left as pixels move right. So each level
// finds those of every `step`-th pixel, and tries only the columns between two of the level above.
#include "regions/bits.cl"

enum { STRIP_ROWS = WORD_BITS };
enum { NO_HEIGHT = 46341 }; // its square exceeds that of any distance

// A word has a bit for each zero in a strip's column, the top one lowest.
kernel void mark_zeros(TENSOR2(mask), long itemsize, TENSOR2(zeros), long width, long height) {
  const int x = get_global_id(0), strip = get_global_id(1), top = strip * STRIP_ROWS;
  if (x >= width || top >= height)
    return;
  const uint set = set_bits(AT2(char, mask, x, top), mask_stride_y, itemsize, height - top);
  ROW(uint, zeros, strip)[x] = ~set & UINT_MAX >> max(top + STRIP_ROWS - (int)height, 0);
}

// For each strip, the row of the nearest zero above it, or for the second work-item below it.
kernel void carry_zeros(TENSOR2(zeros), TENSOR3(outer), long width, long strips) {
  const int x = get_global_id(0), below = get_global_id(1);
  if (x >= width || below > 1)
    return;
  global const uint *restrict words = START(uint, zeros) + x;
  global int *restrict rows = AT3(int, outer, x, 0, below);
  int row = below ? 2 * NO_HEIGHT : -NO_HEIGHT;
  for (int k = 0; k < (int)strips; k++) {
    const int strip = below ? strips - 1 - k : k;
    const uint bits = words[strip * (int)width];
    rows[strip * (int)width] = row;
    if (bits)
      row = strip * STRIP_ROWS + (below ? lowest_bit(bits) : highest_bit(bits));
  }
}

kernel void find_heights(TENSOR2(zeros), TENSOR3(outer), TENSOR2(heights), long width,
                         long height) {
  const int x = get_global_id(0), strip = get_global_id(1), top = strip * STRIP_ROWS;
  if (x >= width || top >= height)
    return;
  const uint bits = ROW(uint, zeros, strip)[x];
  const int below = *AT3(int, outer, x, strip, 1);
  int above = *AT3(int, outer, x, strip, 0);
  for (int y = top; y < min(top + STRIP_ROWS, (int)height); y++) {
    const uint rest = bits >> (y - top);
    above = rest & 1 ? y : above;
    ROW(ushort, heights, y)
    [x] = min(min(y - above, rest ? lowest_bit(rest) : below - y), NO_HEIGHT);
  }
}

#define ROWS TENSOR2(heights), TENSOR2(sites), long width, long height

// Returns the square of the distance, and the site. Sites are known at each multiple of
// `1 << known` inside the row, and are kept for every FAN-th pixel.
INLINE uint2 search(global const ushort *heights, global const ushort *sites, int width, int x,
                    int known) {
  const uint own = heights[x];
  uint best = own * own, site = x;
  if (!own)
    return (uint2)(best, site);
  const int left = x >> known << known, right = left + (1 << known);
  const bool is_first_level = 1 << known >= width;
  const int first = max(is_first_level ? 0 : sites[left / FAN], x - (int)own);
  const int last = min(right < width ? sites[right / FAN] : width - 1, x + (int)own);
  for (int column = first; column <= last; column++) {
    const uint down = heights[column], sum = down * down + (column - x) * (column - x);
    site = sum < best ? column : site;
    best = min(best, sum);
  }
  return (uint2)(best, site);
}

kernel void find_sites(ROWS, long wanted, long known) {
  const long x = (long)get_global_id(0) << wanted, y = get_global_id(1);
  if (x >= width || y >= height || (1 << known < width && !(x & ((1 << known) - 1))))
    return;
  global ushort *own = ROW(ushort, sites, y);
  own[x / FAN] = search(ROW(ushort, heights, y), own, width, x, known).y;
}

// Correctly rounded, which OpenCL's own is not: the 24 bits of an estimate are mended in integers.
INLINE float exact_root(uint square) {
  const int shift = (47 - highest_bit(square)) / 2;
  int root = sqrt((float)square) * (1 << shift);
  int rest = (uint)((ulong)square << 2 * shift) - (uint)root * (uint)root;
  for (; rest > root; root++)
    rest -= 2 * root + 1;
  for (; rest <= -root; root--)
    rest += 2 * root - 1;
  return root * as_float((127 - shift) << 23);
}

kernel void write_distances(ROWS, TENSOR2(out)) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  const uint square =
      search(ROW(ushort, heights, y), ROW(ushort, sites, y), width, x, highest_bit(FAN)).x;
  ROW(float, out, y)[x] = square > INT_MAX ? INFINITY : square ? exact_root(square) : 0;
}
