// CLAHE of an image of the type T, with the arithmetic of csrc/image/tone/.
#define SUM int
#include "borders.cl"
#include "statistics/groups.cl"
#include "statistics/tallies.cl"

#define LEVELS (1 << 8 * T_SIZE)

// A group for each band of `band_rows` in each tile. It reads LANES pixels of several rows at once.
kernel GROUP(ITEMS, 1, 1) void count_tiles(TENSOR2(src), long width, long height, TENSOR2(counts),
                                           long columns, long tile_width, long tile_height,
                                           long bands, long band_rows) {
  enum { LANES = ITEMS < 32 ? ITEMS : 32 };
  local tallies own;
  const long tile = get_group_id(0) / bands, first = get_group_id(0) % bands * band_rows;
  const long top = tile / columns * tile_height, left = tile % columns * tile_width;
  const long bottom = top + min(first + band_rows, tile_height);
  open_tallies(&own);
  for (long y = top + first + get_local_id(0) / LANES; y < bottom; y += ITEMS / LANES) {
    global const T *row = ROW(T, src, border_index(y, height, REFLECT101));
    for (long x = left + get_local_id(0) % LANES; x < left + tile_width; x += LANES)
      tally(&own, row[border_index(x, width, REFLECT101)], ROW(uint, counts, tile), 1);
  }
  close_tallies(&own, ROW(uint, counts, tile), 1);
}

// A group for each tile.
kernel GROUP(ITEMS, 1, 1) void make_tables(TENSOR2(counts), TENSOR3(tables), long columns,
                                           long pixels, long most, float scale) {
  enum { EACH = LEVELS / ITEMS < 16 ? LEVELS / ITEMS : 16 };
  local int shared[ITEMS];
  const long tile = get_group_id(0);
  global const int *own = ROW(int, counts, tile);
  global T *table = AT3(T, tables, 0, tile % columns, tile / columns);
  int kept = 0;
  for (int level = get_local_id(0); level < LEVELS; level += ITEMS)
    kept += min(own[level], (int)most);
  FOLD(kept, shared, PLUS);
  const int excess = pixels - kept, remainder = excess % LEVELS;
  const int spacing = LEVELS / max(remainder, 1);

  int carry = 0;
  for (int start = 0; start < LEVELS; start += ITEMS * EACH) {
    const int first = start + get_local_id(0) * EACH;
    int sums[EACH], sum = 0, total;
    UNROLLED_FOR (int k = 0; k < EACH; k++)
      sums[k] = sum += min(own[first + k], (int)most);
    const int before = carry + sum_before(sum, shared, &total);
    UNROLLED_FOR (int k = 0; k < EACH; k++) {
      const int level = first + k;
      const int shared_out = excess / LEVELS * (level + 1) + min(level / spacing + 1, remainder);
      table[level] = CONVERT(T, _sat_rte)(convert_float_rte(before + sums[k] + shared_out) * scale);
    }
    carry += total;
  }
}

// The tiles on either side of a row or a column, and the second one's weight.
typedef struct {
  int first, second;
  float weight;
} neighbours;

INLINE neighbours neighbours_of(long at, float tiles_per_pixel, int tiles) {
  const float place = convert_float_rte(at) * tiles_per_pixel - 0.5f, before = floor(place);
  return (neighbours){clamp((int)before, 0, tiles - 1), min((int)before + 1, tiles - 1),
                      place - before};
}

INLINE float blended(float first, float second, float weight) {
  return first * (1 - weight) + second * weight;
}

// A work-item takes ITEM_ROWS pixels of one column of the window.
kernel void blend(TENSOR2(src), TENSOR3(tables), TENSOR2(out), long columns, long rows,
                  float columns_per_pixel, float rows_per_pixel, long left, long right, long top,
                  long bottom) {
  const long x = left + get_global_id(0), first = top + get_global_id(1) * ITEM_ROWS;
  if (x >= right || first >= bottom)
    return;
  const neighbours column = neighbours_of(x, columns_per_pixel, columns);
  T results[ITEM_ROWS];
  UNROLLED_FOR (int k = 0; k < ITEM_ROWS; k++) {
    const long y = min(first + k, bottom - 1), level = ROW(T, src, y)[x];
    const neighbours row = neighbours_of(y, rows_per_pixel, rows);
    const float upper = blended(AT3(T, tables, 0, column.first, row.first)[level],
                                AT3(T, tables, 0, column.second, row.first)[level], column.weight);
    const float lower = blended(AT3(T, tables, 0, column.first, row.second)[level],
                                AT3(T, tables, 0, column.second, row.second)[level], column.weight);
    results[k] = CONVERT(T, _sat_rte)(blended(upper, lower, row.weight));
  }
  UNROLLED_FOR (int k = 0; k < ITEM_ROWS; k++)
    if (first + k < bottom)
      ROW(T, out, first + k)[x] = results[k];
}
